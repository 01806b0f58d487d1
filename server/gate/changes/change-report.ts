import type { Outcome, TracedAccess, TracedDiff } from '../../protocol/trace';
import type { Choice } from '../../review/proposal';
import { mapWithYields } from '../../support/event-loop';
import { describeError } from '../../support/errors';
import { logError } from '../../support/log';
import type { Change, ChangeSet, Entry } from '../../workspace/files/change-set';
import { displayPath, kindOf, textOf } from '../../workspace/files/entries';
import { isLarge, cacheHash } from '../../workspace/files/hashing';
import { unifiedDiff } from '../../workspace/files/text-edits';
import { tracedAccess } from '../ruling';
import type { Verdict } from '../../judge/judge';
import type { Call } from '../call';

/** Agents cut a longer note off, or move it to a file. */
const MAX_NOTE_DIFF = 6000;
const MAX_NAMED = 10;
const MAX_TRACED_DIFFS = 50;

export function nameList(root: string, paths: string[]): string {
  const names = paths.slice(0, MAX_NAMED).map((path) => displayPath(root, path));
  return names.join(', ') + (paths.length > MAX_NAMED ? ` and ${paths.length - MAX_NAMED} more` : '');
}

/** A carriage return would reach the agent spelled out on every line, so a change of endings is said in words. */
function diffForAgent(path: string, proposed: Entry | null, landed: Entry | null): string {
  const diff = unifiedDiff(path, proposed, landed).replaceAll('\r\n', '\n');
  const [was, is] = [proposed, landed].map((entry) => /\r?\n/.exec(textOf(entry) ?? '')?.[0]);
  if (!was || !is || was === is) return diff;
  return `${diff}The line endings on disk are ${is === '\n' ? 'LF' : 'CRLF'}.\n`;
}

/** Tells the agent how what landed differs from what it wrote. */
export function describeAlterations(root: string, altered: Choice['altered']): string[] {
  let room = MAX_NOTE_DIFF;
  return altered.map(({ change, proposed, by }) => {
    const path = displayPath(root, change.path);
    const what =
      by === 'reviewer'
        ? `the user modified your change to ${path} before approving it`
        : `${path} was changed meanwhile, and your change was merged with that`;
    const diff = diffForAgent(path, proposed.after, change.after);
    room -= diff.length;
    return room < 0 ? `${what}. Read it again.` : `${what}. From your version to what is on disk:\n${diff}`;
  });
}

export function tracedChange(change: Change, verdict: Verdict, outcome: Outcome): TracedAccess {
  return Object.assign(tracedAccess(verdict, outcome), { kind: kindOf(change) });
}

/** A folder that only holds other changes has no verdict, and is left out. */
export async function tracedChanges(
  changes: ChangeSet,
  verdicts: Map<string, Verdict>,
  outcomeOf: (change: Change) => Outcome,
): Promise<TracedAccess[]> {
  // A command can change a hundred thousand files for one reason, which is then recorded once.
  const reasons = new Set<string>();
  const accesses = await mapWithYields(changes, (change) => {
    const verdict = verdicts.get(change.path);
    if (!verdict) return undefined;
    const access = tracedChange(change, verdict, outcomeOf(change));
    if (access.reason === undefined) return access;
    if (reasons.has(access.reason)) delete access.reason;
    else reasons.add(access.reason);
    return access;
  });
  return accesses.filter((access) => access !== undefined);
}

/** The diffs of the first few proposed changes, with what landed of each. */
export function tracedDiffs(root: string, proposed: ChangeSet, landed: ChangeSet): Promise<TracedDiff[]> {
  const first = proposed
    .filter(({ before, after }) => (after ?? before)?.type !== 'folder')
    .slice(0, MAX_TRACED_DIFFS);
  const paths = new Set(first.map(({ path }) => path));
  const byPath = new Map(landed.filter(({ path }) => paths.has(path)).map((change) => [change.path, change]));
  return mapWithYields(first, async (change) => {
    const path = displayPath(root, change.path);
    const diff = async ({ before, after }: Change): Promise<string> => {
      for (const entry of [before, after]) if (isLarge(entry)) await cacheHash(entry);
      return unifiedDiff(path, before, after);
    };
    const final = byPath.get(change.path);
    const text = await diff(change);
    return { path, proposed: text, landed: final && (final === change ? text : await diff(final)) };
  });
}

/** Waits for the record of something that has happened already. A failure becomes a note, so the agent still hears the true result. */
export async function unlessUnrecorded(
  { id }: Pick<Call, 'id'>,
  recording: Promise<void>,
): Promise<string[]> {
  try {
    await recording;
    return [];
  } catch (error) {
    logError(error, id);
    return [`The result could not be written to the trace: ${describeError(error)}.`];
  }
}
