// Keeps each agent's read copies up to date, and checks its whole-file writes against them. `workspace/read-copies.ts`
// says why. Only agents whose own tools make no such check have their reads noted.
import { errorCode } from '../../support/errors';
import type { Span } from '../../workspace/files/hunks';
import { changedSinceRead } from '../../workspace/read-copies';
import { readTextWithoutLinks } from '../../workspace/paths/read-without-links';
import { restoreEndings } from '../../workspace/files/text-edits';
import type { Call } from '../call';
import { type EditRuling, admitProposedEdit } from './edit';
import type { Edit, EditTarget } from './edit-files';

/** A subagent has not seen what its parent has read, nor the other way round. */
function keyOf(call: Call, path: string): string {
  return `${call.subagent?.key ?? ''}\0${path}`;
}

function keyOfTarget(call: Call, { action, path }: EditTarget): string {
  return keyOf(call, call.judge().access({ action, target: path, cwd: call.request.cwd }).resolved ?? path);
}

/** Reads a canonical path for the agent. Where there is no such file, it notes that the agent now knows that. */
export function readForAgent(call: Call, path: string): string {
  try {
    return readTextWithoutLinks(call.files.view.locate(path));
  } catch (error) {
    if (errorCode(error) === 'ENOENT') noteRead(call, path, null);
    throw error;
  }
}

export function noteRead(call: Call, path: string, text: string | null, lines?: Span): void {
  call.session.readCopies.remember(keyOf(call, path), text, lines);
}

/** Notes a file's content for a read that was allowed, and that the agent's own tool is about to make. */
export function noteComingRead(call: Call, target: string): void {
  const { resolved } = call.judge().access({ action: 'read', target, cwd: call.request.cwd });
  try {
    if (resolved) noteRead(call, resolved, readForAgent(call, resolved));
  } catch {
    // It is no text, and the tool will say so. The agent then has no copy to write from.
  }
}

export interface CopiedEdit<Arguments> extends Edit<Arguments> {
  /** Set where the tool replaces or deletes the file whatever it holds, and does not check that for itself. */
  isBlind?: boolean;
}

/** Admits an edit. One that replaces a file unseen is merged with what was saved since the agent read it, or is refused. */
export async function admitEdit<Arguments>(
  call: Call,
  edit: CopiedEdit<Arguments>,
): Promise<EditRuling<Arguments>> {
  const copies = call.session.readCopies;
  if (copies.isEmpty && !edit.isBlind) return admitProposedEdit(call, edit);
  const written = new Map<string, string | null>();
  const notes: string[] = [];

  function mergedWithSaves(target: EditTarget, before: Buffer | null, after: Buffer | null): Buffer | null {
    const key = keyOfTarget(call, target);
    const isOutdated = copies.isOutdated(key, before);
    const text = after && after.toString();
    // After a merge, too, the agent goes on from what it wrote, so that its next write is merged again.
    if (edit.isBlind || (copies.has(key) && !isOutdated)) written.set(key, text);
    if (!edit.isBlind || !isOutdated) return after;
    if (text === null) throw changedSinceRead(target.path, before);
    const merged = copies.merged(key, target.path, before, text);
    if (merged === null) return after;
    merging.needsExactArguments = true;
    notes.push(
      `Airlock: ${target.path} was changed after you read it, and your change was merged with that. Read it again.`,
    );
    return Buffer.from(restoreEndings(merged, before?.toString() ?? ''));
  }

  const merging: Edit<Arguments> = {
    ...edit,
    propose(befores) {
      const afters = edit.propose(befores);
      return (
        afters &&
        edit.files.map((target, index) =>
          mergedWithSaves(target, befores[index] ?? null, afters[index] ?? null),
        )
      );
    },
  };
  const ruling = await admitProposedEdit(call, merging);
  if (!ruling.allowed) return ruling;
  for (const [key, text] of written) copies.remember(key, text);
  return notes.length > 0 ? { ...ruling, note: [...notes, ruling.note ?? ''].join('\n').trim() } : ruling;
}
