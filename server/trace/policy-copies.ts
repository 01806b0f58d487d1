// A trace keeps a copy of each policy that decided something in it, so that a rule can be shown as it was then. The
// copies are in the trace's folder, and go with it. They are no part of its chain.
import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import type { Decision } from '../protocol/decision';
import type { RuleText } from '../protocol/trace-panel';
import { unlessMissing } from '../support/errors';
import { fileNameFor, textDigest } from '../support/ids';
import { StoredRecord } from '../support/stored-record';
import { Passage, type Redactor } from './redaction/redact';
import { sizeOf, type TraceFiles } from './trace-files';

const FORMAT = 1;
const PREFIX = 'policy-';

/** A file or a preset, by the name that a decision's `source` gives it. */
export interface PolicyText {
  file: string;
  text: string;
}

const copySchema = z.object({
  files: z.array(z.object({ file: z.string(), text: z.string(), digest: z.string() })),
});
export type PolicyCopy = z.output<typeof copySchema>;

const COPY = new StoredRecord({ version: FORMAT, schema: copySchema, onDamage: 'forget' });

const pathOf = ({ folder }: TraceFiles, hash: string): string =>
  join(folder, `${PREFIX}${fileNameFor(hash)}.json`);

export async function copyOfPolicy(texts: PolicyText[], redactor: Redactor): Promise<PolicyCopy> {
  const passages = texts.map(({ text }) => new Passage(text));
  // A preset holds no secret, and much that looks like the name of one.
  await redactor.apply(passages.filter((_, index) => !texts[index]?.file.startsWith('airlock:')));
  return {
    files: texts.map(({ file, text }, index) => ({
      file,
      text: passages[index]?.text ?? '',
      digest: textDigest(text),
    })),
  };
}

/** This does not wait for the disk: a copy that a power cut tears costs only a link. */
export function writePolicyCopy(files: TraceFiles, hash: string, copy: PolicyCopy): void {
  const path = pathOf(files, hash);
  if (!existsSync(path))
    unlessMissing(() => writeFileSync(path, JSON.stringify({ format: FORMAT, ...copy }), { mode: 0o600 }));
}

export const readPolicyCopy = (files: TraceFiles, hash: string): PolicyCopy | undefined =>
  COPY.read(pathOf(files, hash));

export function sizeOfPolicyCopies({ folder }: TraceFiles): number {
  const names = (unlessMissing(() => readdirSync(folder)) ?? []).filter((name) => name.startsWith(PREFIX));
  return names.reduce((sum, name) => sum + sizeOf(join(folder, name)), 0);
}

/** The lines that name a rule, as far as that can be told without reading the YAML. They count from 1. */
function namesIn(text: string): { name: string; line: number }[] {
  return text.split('\n').flatMap((line, index) => {
    const name = /^[^#]*?\bname['"]?\s*:\s*['"]?([^,}#'"]+)/.exec(line.slice(0, 2000))?.[1];
    return name ? { name: name.trim(), line: index + 1 } : [];
  });
}

/**
 * Finds where a rule is written. One file can have two texts in a policy, while a newer version waits for trust, and
 * redaction can join lines, so the rule's name counts for more than its line.
 */
export function findRuleText(
  { files }: PolicyCopy,
  { rule, source }: Pick<Decision, 'rule'> & { source: string },
  isAsDecided: boolean,
): RuleText | null {
  const [, file, written] = /^(.+):(\d+)$/s.exec(source) ?? [];
  const line = Number(written);
  const texts = files.filter((one) => one.file === file).map((one) => ({ ...one, isAsDecided }));
  const named = texts.map((one) => ({ one, names: namesIn(one.text) }));
  // A rule starts at or before the line of its name.
  const exact = named.find(
    ({ names }) => rule === null || names.find((at) => at.line >= line)?.name === rule,
  );
  if (exact) return { ...exact.one, line };
  const [moved] = named.flatMap(({ one, names }) =>
    names.filter(({ name }) => name === rule).map((at) => ({ ...one, line: at.line })),
  );
  return moved ?? (isAsDecided && texts[0] ? { ...texts[0], line } : null);
}
