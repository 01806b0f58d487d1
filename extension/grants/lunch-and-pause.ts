import type { WorkspaceStatus } from '../../server/protocol/status';
import { type Commands, showBriefStatus } from '../editor/commands';
import type { Services } from '../state/services';
import { pickDuration } from '../editor/duration-picker';

/** Returns the commands that start and end the lunch switch and the pause. */
export function lunchAndPauseCommands({ daemon, workspaces }: Services): Commands {
  const start =
    (method: 'grant/lunch' | 'pause/start', title: string, prompt: string) => async (given?: unknown) => {
      const folder = await workspaces.pickFolder(given);
      const lasts = folder && (await pickDuration(title, prompt));
      if (folder && lasts) await daemon.request(method, { folder, lasts });
    };
  // Ending either one only makes Airlock stricter, so with no folder given it ends in every workspace of the window.
  const chosen = (given: unknown): WorkspaceStatus[] =>
    workspaces.all.filter(({ folder }) => typeof given !== 'string' || folder === given);

  return {
    'airlock.startLunch': start(
      'grant/lunch',
      'Let reversible edits land',
      'For how long? Critical edits, commands, connections and tools still wait.',
    ),
    async 'airlock.endLunch'(given?: unknown) {
      for (const id of new Set(chosen(given).flatMap(({ lunch }) => lunch?.grant ?? [])))
        await daemon.request('grant/revoke', { id });
      showBriefStatus('Edits wait for you again');
    },
    'airlock.pause': start(
      'pause/start',
      'Pause Airlock',
      "For how long? Agents' calls are recorded, but not judged, sandboxed or undoable.",
    ),
    async 'airlock.resume'(given?: unknown) {
      for (const { folder } of chosen(given)) await daemon.request('pause/end', { folder });
      showBriefStatus('Airlock judges calls again');
    },
  };
}
