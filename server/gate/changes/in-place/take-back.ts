import type { Heading } from '../../../review/subject';
import type { ChangeSet } from '../../../workspace/files/change-set';
import type { Loss } from '../../../workspace/repository/losses/losses';
import { describeBusyFiles } from '../busy-files';
import type { Call } from '../../call';
import { nameList } from '../change-report';
import { shelve } from '../shelved';
import type { InPlace } from './in-place';
import { namesOf, notifyLosses, notifyPutBack } from './notices';
import { putBack } from './put-back';

/** How changes that are on disk came to be refused. */
export interface Refused {
  heading: Heading;
  why: string;
  /** Whether a person said no to them. */
  byPerson: boolean;
  losses: Loss[] | undefined;
  /** When the changes were found. A file that was edited later stays. */
  since: number;
  /** Traces those that are about to go back. */
  record(back: ChangeSet): Promise<void>;
}

/** Puts back what may be put back, and never without a copy. Returns notes for the agent, and what stays. */
export async function takeBack(
  call: Call,
  inPlace: InPlace,
  changes: ChangeSet,
  refused: Refused,
): Promise<{ notes: string[]; staying: ChangeSet }> {
  const { heading, why, byPerson, losses, since } = refused;
  const { git } = inPlace;
  const parted = inPlace.part(changes, byPerson, losses);
  const hasGitFiles = parted.back.some(({ path }) => git.has(path));
  const handling = { whole: hasGitFiles, stale: [], putBack: true };
  const back = parted.back.length > 0 ? await shelve(call, heading, parted.back, handling) : [];
  const isShelved = new Set(back);
  const staying = [...parted.staying, ...parted.back.filter((change) => !isShelved.has(change))];
  await notifyLosses(call, staying, losses);
  if (back.length === 0) return { notes: [], staying };

  // Even where the trace cannot be written, what was refused must not stay.
  const traced = refused.record(back);
  await traced.catch(() => {});
  const { edited, busy } = await putBack(call.files.history, back, call.origin, since);
  await traced;
  const isEdited = new Set(edited);
  const gone = back.filter(({ path }) => !busy.has(path) && !isEdited.has(path));
  if (!byPerson && gone.length > 0) await notifyPutBack(call, gone);
  const notes = [
    gone.length > 0
      ? `${namesOf(call, gone)} was put back: ${why}`
      : `${namesOf(call, back)} was refused: ${why}`,
    ...describeBusyFiles(busy),
    edited.length > 0 && `${nameList(call.root, edited)} was edited since, and so stays as it is now.`,
    git.hasEntries && !hasGitFiles && "git's commits and branches stay as they are.",
  ];
  return { notes: notes.filter((note) => note !== false), staying };
}
