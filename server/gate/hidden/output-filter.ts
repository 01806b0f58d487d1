// Keeps hidden content out of what one command shows and leaves behind. `secrets/committed/committed.ts` says how.

import { realpathSync } from 'node:fs';
import { basename, delimiter, dirname, join } from 'node:path';
import type { Readable } from 'node:stream';
import { restricts, type Rule } from '../../policy/rule';
import { isInside } from '../../policy/site';
import type { SandboxPlan } from '../../protocol/sandbox-plan';
import type { Command, Sandbox } from '../../sandbox/sandbox';
import { Replacements, scrub } from '../../support/scrub';
import type { ChangeSet } from '../../workspace/files/change-set';
import type { Call } from '../call';
import type { AdmittedCommand } from '../kinds/command';
import { REDACTED } from '../../secrets/values';
import type { Committed, Hiding } from '../../secrets/committed/committed';
import { showCommittedFiles } from './committed-files';
import { scanWorkspace } from './in-workspace';
import { findOtherNames } from '../../secrets/committed/other-names';
import { placeSubstitutes } from '../../secrets/committed/substitutes';
import { type Extent, NOTICE } from '../../secrets/committed/withheld';
import { inJson } from '../../support/text';

const WITHHELD_NOTE = `Airlock keeps the content of hidden files out of output, also where git holds it: git shows them as binary, and ${REDACTED} stands for the rest. The files and their history are unchanged.`;

const PRINTS_HISTORY = /\b(show|log|reflog|diff|grep|blame|annotate|cat-file|archive|format-patch|clone)\b/;

export interface OutputFilter {
  /** The command, with the committed files that it reads, and with Airlock's git first on its PATH where that is needed. */
  prepare(command: Command): Command;
  /** One of its outputs. `disguises` are further texts to replace. */
  filter(output: Readable, disguises: Map<string, string>, form?: 'text' | 'terminal' | 'json'): Readable;
  /** For each of its changes that copies a hidden file: the paths of that file, whose rules hold for the copy. */
  findCopies(changes: ChangeSet): Promise<Map<string, string[]>>;
  /** What the agent should know, given the end of the output. */
  notes(output: string): string[];
}

/** Under a scope, or where reading is not the default, a file is hidden without any rule. */
function hidesWithoutRules({ scopes, policy: { pool, ceiling } }: Call): boolean {
  return (
    scopes.length > 0 ||
    [pool, ceiling].some((layer) => (layer?.defaults.read?.effect ?? 'allow') !== 'allow')
  );
}

function hidingFor({ call, text }: AdmittedCommand, plan: SandboxPlan, isUnconfined: boolean): Hiding {
  const { hash, site, pool, ceiling } = call.policy;
  function closingRules(path: string): Rule[] {
    const hits = [pool, ceiling].flatMap((layer) => layer?.rules.paths.hits(path, 'read', 'covering') ?? []);
    const excepted = hits.filter(({ except }) => except).map(({ rule }) => rule);
    return hits.map(({ rule }) => rule).filter((rule) => restricts(rule) && !excepted.includes(rule));
  }
  const isNarrow = hidesWithoutRules(call);
  const narrowed = isNarrow ? call.judge().plan() : null;
  const mayHide = (path: string): boolean =>
    closingRules(path).length > 0 ||
    (narrowed !== null && isInside(site, path) && narrowed.hides(path, false));
  function extentOf(path: string): Extent | null {
    if (!plan.hides(path, false)) return null;
    const rules = closingRules(path);
    return rules.length > 0 && rules.every(({ origin }) => origin === 'preset') ? 'secrets' : 'all';
  }
  const watched = { key: JSON.stringify([hash, isNarrow && [call.agent, call.scopes]]), mayHide };
  return {
    watched,
    key: plan.key,
    extentOf,
    isUnconfined,
    waits: /\bgit\b/.test(text) && PRINTS_HISTORY.test(text),
  };
}

function notesFor({ gaps, paths }: Committed, isFiltered: boolean, output: string): string[] {
  const binary = output.match(/^Binary file.*/gm)?.join() ?? '';
  const isWithheld =
    output.includes(REDACTED) ||
    output.includes(NOTICE) ||
    (binary !== '' && [...paths.values()].some((path) => binary.includes(basename(path))));
  const notes = gaps.map((gap) => `Git's history may show hidden files, because ${gap}.`);
  return isFiltered && isWithheld ? [WITHHELD_NOTE, ...notes] : notes;
}

export async function createOutputFilter(admitted: AdmittedCommand, sandbox: Sandbox): Promise<OutputFilter> {
  const { call, verdict } = admitted;
  const { secrets } = call;
  secrets.reveal(verdict.reveal);
  const plan = call.judge().plan([...verdict.reveal, ...verdict.named]);
  // Only a sandbox with a network of its own has a /tmp of its own.
  const isIsolated = sandbox.listen !== undefined;
  const hiding = hidingFor(admitted, plan, sandbox.level !== 'staged');
  const committed = await secrets.committed().find(hiding);

  // Below `staged` a command can open a hidden file. At `confined`, that is one which the user saves by renaming.
  const openable = hiding.isUnconfined ? ((await scanWorkspace(call, plan))?.hidden ?? []) : [];
  const working = secrets.secretsOfFiles(openable.filter((path) => hiding.extentOf(path) === 'secrets'));

  // Only such a sandbox can put one file in another's place.
  const showsCommitted = isIsolated && !hidesWithoutRules(call);
  const shown = showCommittedFiles(admitted, showsCommitted ? committed.contents : new Map<string, Buffer>());

  let bin: string | undefined;
  if (committed.substitutes.size > 0 && process.platform !== 'win32') {
    const placed = await placeSubstitutes(realpathSync.native(call.session.makeTempFolder()), committed);
    bin = isIsolated ? join('/tmp', basename(dirname(placed)), 'bin') : placed;
  }
  return {
    prepare(given) {
      const command = { ...given, committedFiles: shown.files };
      if (!bin) return command;
      const path = command.setEnv.PATH ?? command.env.PATH ?? '/usr/local/bin:/usr/bin:/bin';
      return { ...command, setEnv: { ...command.setEnv, PATH: bin + delimiter + path } };
    },
    filter(output, disguises, form = 'text') {
      const own = new Replacements([...working, ...secrets.revealed, ...disguises]);
      return [committed.texts, own]
        .filter(({ size }) => size > 0)
        .map((texts) => (form === 'json' ? texts.spelled(inJson) : texts))
        .reduce<Readable>((stream, texts) => {
          const filtered = stream.pipe(scrub(texts, form === 'terminal'));
          // A writer whose reader has gone must get its SIGPIPE.
          return filtered.once('close', () => stream.destroy());
        }, output);
    },
    findCopies: (changes) => findOtherNames(changes, committed),
    notes: (output) => [
      ...shown.notes,
      ...notesFor(committed, committed.texts.size + working.length + secrets.revealed.size > 0, output),
    ],
  };
}
