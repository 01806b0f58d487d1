// Undo and redo are landings like any other, so each stores what it replaces and can be reversed in its turn. An undo
// names the landings that it `undoes`. A redo reverses an undo, names the one that it `redoes`, and from then on stands
// for the call. A revert in the Changes view is a landing that undoes nothing by name. Undo and redo both reverse it,
// and a rewind too.
import type { Reversed } from '../../protocol/changes';
import { Refusal } from '../../support/errors';
import type { ChangeSet } from '../files/change-set';
import { displayPath } from '../files/entries';
import { Conflict } from '../paths/open-folder';
import { inEffect, type Landed, type Landings, type LandOptions, type Origin } from './landings';
import { isOfRewind, reverseRewind, rewindsInEffect } from '../rewind/undoing';
import { type Announce, announceAndRun, type Announcement, announcementsOfRevert } from './announce';
import { type Reversal, reversalOf } from './reversal';

export interface UndoStore {
  landings: Landings;
  land(changes: ChangeSet, origin: Origin, options: LandOptions): Promise<void>;
}

type CallLandings = [Landed, ...Landed[]];

/** A plan is an undo or a redo that has been checked against the disk. */
export interface UndoPlan extends Reversal {
  origin: Origin;
  options: Pick<LandOptions, 'undoes' | 'redoes' | 'reverts'>;
  announcements: Announcement[];
  summary: Reversed;
}

const isRevert = ({ call }: Landed): boolean => call.startsWith('revert-');
/**
 * Airlock itself puts back refused changes, so redo skips those. A person restores them from the shelved change
 * set.
 */
const isPutBack = ({ undoes }: Landed): boolean => undoes?.some((id) => id.startsWith('refused-')) ?? false;

/** Git's notes of what a remote has. Taking them back would undo no push, and would only leave git misinformed. */
const REMOTE_NOTES = /\.git[\\/](.*[\\/])?(refs[\\/]remotes([\\/]|$)|FETCH_HEAD$)/;
const onlyNotesRemotes = (changes: ChangeSet): boolean =>
  changes.every(({ path }) => REMOTE_NOTES.test(path));

function explainConflict(
  error: unknown,
  workspace: string,
  verb: 'undo' | 'redo',
  isRewind = false,
): unknown {
  // A guard's conflict, such as a branch that is checked out, has its own explanation.
  if (!(error instanceof Conflict) || error.message !== new Conflict(error.paths).message) return error;
  const edited = error.paths.map((path) => displayPath(workspace, path));
  const since = isRewind ? 'the rewind' : verb === 'undo' ? 'that call' : 'it was taken back';
  return new Conflict(edited, `changed after ${since}, and ${verb}ing it would destroy those edits`);
}

async function planOfRewind(landings: Landings, landed: Landed, verb: 'undo' | 'redo'): Promise<UndoPlan> {
  const { workspace, session } = landed;
  const { call, undoes, restores, paths, ...reversal } = await reverseRewind(landings, landed).catch(
    (error: unknown) => {
      throw explainConflict(error, workspace, 'undo', true);
    },
  );
  return {
    ...reversal,
    origin: { workspace, session, call, agent: '' },
    options: { undoes, redoes: verb === 'redo' ? landed.id : undefined },
    summary: { call: landed.call, paths, rewind: true, restores: restores || undefined },
  };
}

/** Plans the first candidate that would change anything, which skips what a person has taken back in another way. */
async function firstWithEffect(
  landings: Landings,
  candidates: CallLandings[],
  verb: 'undo' | 'redo',
  isPassedOver?: (changes: ChangeSet) => boolean,
): Promise<UndoPlan | undefined> {
  for (const parts of candidates) {
    const [first] = parts;
    if (isOfRewind(first)) {
      const plan = await planOfRewind(landings, first, verb);
      if (plan.changes.length > 0) return plan;
      continue;
    }
    const { workspace, session, call, agent, reverts } = first;
    const reversal = await reversalOf(landings, parts).catch((error: unknown) => {
      throw explainConflict(error, workspace, verb);
    });
    if (reversal.changes.length === 0 || isPassedOver?.(reversal.changes)) continue;
    const reversesUndo = (first.undoes?.length ?? 0) > 0;
    const undoes = reversesUndo ? (isRevert(first) ? [] : undefined) : parts.map(({ id }) => id);
    const restores = isRevert(first) !== reversesUndo;
    const paths = reversal.changes.map(({ path }) => displayPath(workspace, path)).sort();
    const isUnsure = !restores && parts.some(({ doubt }) => doubt);
    return {
      ...reversal,
      origin: { workspace, session, call, agent, doubt: parts.find(({ doubt }) => doubt)?.doubt },
      options: { undoes, redoes: verb === 'redo' ? first.id : undefined, reverts },
      announcements: isRevert(first)
        ? announcementsOfRevert(session, paths, reverts, restores || undefined)
        : [{ session, call, paths, redo: restores || undefined }],
      summary: {
        call,
        paths,
        revert: isRevert(first) || undefined,
        restores: restores || undefined,
        mayBeYours: isUnsure || undefined,
      },
    };
  }
  return undefined;
}

/** Plans the undo of the named call, or else of the last one. With `callsOnly`, reverts and rewinds are skipped. */
export async function planUndo(
  { landings }: UndoStore,
  workspace: string,
  named: string | undefined,
  callsOnly = false,
): Promise<UndoPlan> {
  const calls = new Map<string, CallLandings>();
  const unclaimed = new Map<string, CallLandings>();
  const all = landings.of(workspace);
  const undoable = new Set([...inEffect(all), ...rewindsInEffect(all)]);
  for (const landed of all.filter((one) => undoable.has(one))) {
    if (named ? landed.call !== named : callsOnly && (isRevert(landed) || isOfRewind(landed))) continue;
    // Unclaimed changes may be a person's, so they are undone only by name and never together with the agent's own.
    const group = landed.doubt === 'unclaimed' ? unclaimed : calls;
    const parts: CallLandings = [...(group.get(landed.call) ?? []), landed] as CallLandings;
    group.delete(landed.call);
    group.set(landed.call, parts);
  }
  const candidates = [...[...calls.values()].reverse(), ...(named ? unclaimed.values() : [])];
  const plan = await firstWithEffect(landings, candidates, 'undo', named ? undefined : onlyNotesRemotes);
  if (!plan) throw new Refusal(named ? `${named} has no changes to undo` : 'there is nothing to undo');
  return plan;
}

/**
 * Plans the redo of the named call's undo, or else of the last undo, revert or rewind. A call that a rewind or a revert took back
 * comes back only with all the others.
 */
export async function planRedo(
  { landings }: UndoStore,
  workspace: string,
  named: string | undefined,
): Promise<UndoPlan> {
  const all = landings.of(workspace);
  const own = new Set(all.filter(({ call }) => call === named).map(({ id }) => id));
  const rewind = rewindsInEffect(all).findLast(
    ({ id, undoes }) => own.has(id) || undoes?.some((one) => own.has(one)),
  );
  const reversedSince = new Set(all.flatMap(({ undoes = [], redoes = '' }) => [...undoes, redoes]));
  const candidates = all
    .filter(
      (landed) => landed.undoes && !landed.redoes && !isPutBack(landed) && !reversedSince.has(landed.id),
    )
    .filter(({ call, reverts }) => !named || call === named || reverts?.some((one) => one.call === named))
    .map((landed): CallLandings => [landed]);
  const plan = await firstWithEffect(landings, rewind ? [[rewind]] : candidates.reverse(), 'redo');
  if (!plan) throw new Refusal(named ? `${named} has no changes to redo` : 'there is nothing to redo');
  return plan;
}

export async function applyUndoPlan(store: UndoStore, plan: UndoPlan, announce: Announce): Promise<Reversed> {
  const { changes, quiet, origin, options, announcements, summary } = plan;
  await announceAndRun(announce, announcements, changes, () =>
    store.land(changes, origin, { ...options, quiet }).catch((error: unknown) => {
      throw explainConflict(error, origin.workspace, options.redoes ? 'redo' : 'undo', summary.rewind);
    }),
  );
  return summary;
}
