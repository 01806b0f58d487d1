import { isUtf8 } from 'node:buffer';
import { resolve } from 'node:path';
import { type Edit, inSessionTemp, type Sides } from '../../../gate';
import { Refusal } from '../../../support/errors';
import type { ToolAnswer, ToolInput, ToolUse } from '../tool-call';
import { editFiles } from '../tools';
import { Patcher } from './apply';
import { parsePatch, type Section } from './parse';

const MAX_EXACT_BYTES = 2 * 1024 * 1024;

/**
 * Splits a file into lines, or gives null where a patch cannot express it: a CR, a byte-order mark or no last
 * newline.
 */
function linesOf(bytes: Buffer): string[] | null {
  if (bytes.length > MAX_EXACT_BYTES || !isUtf8(bytes)) return null;
  const text = bytes.toString();
  return /^\ufeff|[\r\0]/.test(text) || !text.endsWith('\n') ? null : text.slice(0, -1).split('\n');
}

function exactSection({ path, before, after }: Sides): string[] | null {
  // The tools trim a path by their own idea of a space, and would then write another file.
  if (/\s$|[\p{Cc}\p{Cs}\u2028\u2029]/u.test(path)) return null;
  if (!after) return [`*** Delete File: ${path}`];
  const added = linesOf(after)?.map((line) => `+${line}`);
  if (!added) return null;
  if (!before) return [`*** Add File: ${path}`, ...added];
  const removed =
    before.length === 0
      ? []
      : linesOf(before.at(-1) === 0x0a ? before : Buffer.concat([before, Buffer.from('\n')]));
  return removed ? [`*** Update File: ${path}`, '@@', ...removed.map((line) => `-${line}`), ...added] : null;
}

/** Writes a patch that replaces each file whole, so that nothing is left to the tool's loose matching. */
export function exactPatch(files: Sides[]): string | null {
  const sections = files.map(exactSection);
  if (sections.some((section) => section === null)) return null;
  return `${['*** Begin Patch', ...sections.flat(), '*** End Patch'].join('\n')}\n`;
}

/** Applies the sections to `files`, which holds the bytes of each path that they name. */
function applySections(sections: Section[], files: Map<string, Buffer | null>): void {
  const patcher = new Patcher();
  const updated = new Set<string>();
  for (const section of sections) {
    const { path } = section;
    if (section.kind !== 'update') {
      files.set(
        path,
        section.kind === 'add' ? Buffer.from(section.lines.map((line) => `${line}\n`).join('')) : null,
      );
      continue;
    }
    const before = files.get(path);
    if (!before) throw new Refusal(`the patch updates ${path}, which is not a plain file`);
    if (section.hunks.length > 0 && !isUtf8(before))
      throw new Refusal(`${path} is not UTF-8, so it cannot be patched`);
    // A file that comes again is split into lines again.
    if (updated.has(path)) patcher.spend(before.length);
    updated.add(path).add(section.moveTo ?? path);
    const after =
      section.hunks.length > 0 ? Buffer.from(patcher.apply(path, before.toString(), section.hunks)) : before;
    files.set(path, null).set(section.moveTo ?? path, after);
  }
}

/** Turns a patch into an edit for the gate. `locate` must give the same path for every spelling of one file. */
export function patchEdit(
  text: string,
  locate: (path: string) => string,
): Pick<Edit<never>, 'files' | 'propose'> {
  const sections = parsePatch(text).map((section) => ({
    ...section,
    path: locate(section.path),
    ...('moveTo' in section && section.moveTo && { moveTo: locate(section.moveTo) }),
  }));
  // The last section that names a path decides whether it is written or deleted.
  const actions = new Map<string, 'write' | 'delete'>();
  for (const section of sections) {
    actions.set(section.path, 'delete');
    if (section.kind !== 'delete') actions.set(section.moveTo ?? section.path, 'write');
  }
  const paths = [...actions.keys()];
  return {
    files: [...actions].map(([path, action]) => ({ path, action })),
    propose(befores) {
      const files = new Map(paths.map((path, index) => [path, befores[index] ?? null]));
      applySections(sections, files);
      return paths.map((path) => files.get(path) ?? null);
    },
  };
}

/** Takes a patch through the gate. Where the tool cannot be given exact arguments, Airlock writes the files itself. */
export function applyPatch(
  use: ToolUse,
  text: string,
  options: Pick<Edit<ToolInput>, 'exactArguments' | 'askBecause'>,
): Promise<ToolAnswer> {
  const { call } = use;
  const edit = patchEdit(text, (path) => inSessionTemp(call, resolve(call.request.cwd, path)));
  return editFiles(use, { ...edit, ...options, needsExactArguments: true, advice: 'Send the patch again.' });
}
