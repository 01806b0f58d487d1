// A rewind takes back all that agents have landed since a moment, as one landing that `undoes` theirs. It is whole or
// not at all, and stores what it replaces, like any other. `undoing.ts` reverses it.
import type { Rewound } from '../../protocol/changes';
import { Refusal } from '../../support/errors';
import { newId } from '../../support/ids';
import type { ChangeSet } from '../files/change-set';
import { displayPath } from '../files/entries';
import type { Announcement } from '../history/announce';
import { inEffect, type Landed, type Landings, type LandOptions, type Origin } from '../history/landings';
import { wasTrimmed } from '../history/pruning';
import { changesByPath } from '../history/reversal';
import { requireIntact } from '../history/sealed-contents';
import { planSteps } from '../landing/steps';
import { RewoundFiles } from './rewound-files';
import { findTrails, landedSince } from './trails';

export interface RewindPlan {
  changes: ChangeSet;
  origin: Origin;
  options: LandOptions;
  announcements: Announcement[];
  summary: Omit<Rewound, 'prompt' | 'text' | 'time' | 'forgotten'>;
}

/** Says of each call among these landings that a rewind takes it back or, with `redo`, that it comes back. */
export function announcementsFor(
  all: Landed[],
  landed: Landed[],
  rewind: string,
  redo?: true,
): Announcement[] {
  const calls = new Map<string, { session: string; paths: Set<string> }>();
  // A call that was reverted is undone already, and stays so when the rewind is undone.
  const reverted = new Set(inEffect(all).flatMap(({ reverts = [] }) => reverts.map(({ call }) => call)));
  for (const { workspace, session, call, changes } of landed.filter(
    (one) => !one.undoes && !reverted.has(one.call),
  )) {
    const { paths } = calls.get(call) ?? { paths: new Set<string>() };
    for (const { path } of changes) paths.add(displayPath(workspace, path));
    calls.set(call, { session, paths });
  }
  return [...calls].map(([call, { session, paths }]) => ({
    session,
    call,
    paths: [...paths].sort(),
    rewind,
    redo,
  }));
}

/** Plans the way back to `time`, which is when a prompt of this session was sent. */
export async function planRewind(
  landings: Landings,
  { workspace, session, time }: { workspace: string; session: string; time: number },
): Promise<RewindPlan> {
  const all = landings.of(workspace);
  const since = landedSince(all, time);
  const trimmed = since.findLast((landed) => wasTrimmed(landings.slotOf(landed)));
  if (trimmed)
    throw new Refusal(
      `what ${trimmed.call} replaced was too large to keep any longer. Choose a prompt after that call`,
    );
  const trails = await findTrails(landings, all, since);
  const changesOf = changesByPath(() =>
    all.flatMap((landed) => (landed.time > time ? landings.allChanges(landed) : [])),
  );
  const files = await RewoundFiles.of(workspace, trails, changesOf);
  await requireIntact(workspace, files.changes);
  const steps = await planSteps(files.changes);
  const due = new Set(steps.flatMap((step) => [step, ...step.beneath]).map(({ path }) => path));
  const changes = files.changes.filter(({ path }) => due.has(path));

  const quiet = new Set(trails.filter(({ isByProduct }) => isByProduct).map(({ path }) => path));
  const isUntouched = (landed: Landed): boolean =>
    files.left.size > 0 &&
    landings
      .allChanges(landed)
      .every(({ path }) => files.left.has(path) || (quiet.has(path) && !due.has(path)));
  // A revert stays in effect, since it may also have taken out what is older than the prompt.
  const undone = since.filter((landed) => !landed.undoes && !isUntouched(landed));
  const id = newId('rewind');
  const announcements = announcementsFor(all, undone, id);
  const shown = (paths: Iterable<string>): string[] =>
    [...paths].flatMap((path) => (quiet.has(path) ? [] : displayPath(workspace, path))).sort();
  const changed = changes.filter(
    ({ before, after }) => (before && before.type !== 'folder') || (after && after.type !== 'folder'),
  );
  const paths = shown(changed.map(({ path }) => path));
  return {
    changes,
    origin: { workspace, session, call: id, agent: '' },
    options: { quiet, undoes: undone.map((landed) => landed.id) },
    announcements,
    summary: {
      rewind: id,
      calls: announcements.flatMap(({ call }) => call ?? []),
      sessions: [...new Set(undone.map((landed) => landed.session))],
      paths,
      byProducts: changed.length - paths.length,
      merged: shown(files.merged),
      left: shown(files.left),
      git: files.isGitLeft
        ? 'left'
        : changes.some(({ path }) => /[\\/]\.git[\\/].*(HEAD|refs|reftable)/.test(path))
          ? 'rewound'
          : null,
      mayBeYours: undone.some(({ doubt }) => doubt) || undefined,
      latest: all.at(-1)?.id ?? '',
    },
  };
}
