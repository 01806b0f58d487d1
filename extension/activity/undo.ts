// Both commands first ask the daemon what it would do, and name that in the dialog. They then ask for that very
// call, so that one which lands while the dialog is open is not the one that goes.
import { MAY_BE_YOURS, type NextReversal } from '../../server/protocol/changes';
import { count, oneLine } from '../../server/support/text';
import { confirm, showBriefStatus } from '../editor/commands';
import type { Services } from '../state/services';
import { clockTime } from '../text/words';
import { labelOf } from '../../server/protocol/words/targets';

const MAX_NAMED = 10;

type ChosenCall = { folder: string; call: string } | undefined;

function filesOf({ paths }: NextReversal): string {
  return paths.length === 1 ? oneLine(paths.join(), 100) : count(paths.length, 'file');
}

async function describe({ daemon }: Services, folder: string, next: NextReversal): Promise<string> {
  const { session, call, paths, revert, rewind } = next;
  // The call's trace may have expired. It can still be undone, so the dialog then says less.
  const traced =
    revert || rewind ? null : await daemon.request('trace/call', { folder, session, call }).catch(() => null);
  const origin = traced
    ? oneLine(`${traced.agent}, ${clockTime(traced.time)}: ${labelOf(folder, traced, 200)}`, 200)
    : (revert && 'You reverted them.') || (rewind && 'These are all the changes of a rewind.');
  // Git's own files come last, because they say least about what a call did.
  const gitFilesLast = (path: string): number => Number(path.startsWith('.git/'));
  const named = paths.toSorted((a, b) => gitFilesLast(a) - gitFilesLast(b)).slice(0, MAX_NAMED);
  const rest = paths.length > named.length ? [`and ${paths.length - named.length} more`] : [];
  const files = paths.length > 1 && [...named.map((path) => oneLine(path, 100)), ...rest].join('\n');
  return [origin, files, next.mayBeYours && MAY_BE_YOURS].filter(Boolean).join('\n\n');
}

async function reverse(services: Services, step: 'undo' | 'redo', chosen: ChosenCall): Promise<void> {
  const folder = await services.workspaces.pickFolder(chosen?.folder);
  if (!folder) return;
  const next = await services.daemon.request('changes/next', { folder, step, call: chosen?.call });
  const question = `${next.restores ? 'Bring' : 'Take'} back the changes to ${filesOf(next)}?`;
  const action = step === 'undo' ? 'Undo' : 'Redo';
  if (!(await confirm(question, await describe(services, folder, next), action))) return;
  const done = await services.daemon.request(`changes/${step}`, { folder, call: next.call });
  showBriefStatus(
    `${done.restores ? 'Brought' : 'Took'} back the changes to ${filesOf({ ...next, ...done })}`,
  );
}

export const undo = (services: Services, chosen: ChosenCall): Promise<void> =>
  reverse(services, 'undo', chosen);
export const redo = (services: Services, chosen: ChosenCall): Promise<void> =>
  reverse(services, 'redo', chosen);
