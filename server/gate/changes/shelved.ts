// A change set that was denied, or whose review expired, is shelved: it is stored for a day and listed among the
// reviews, so that a person can still apply it. No agent waits for it, and the policy judges it again when applied.
import { rankChanges } from '../../review/grouping';
import { Proposal } from '../../review/proposal';
import type { Heading, Subject } from '../../review/subject';
import { Refusal } from '../../support/errors';
import { sha256 } from '../../support/ids';
import { logError } from '../../support/log';
import type { ChangeSet } from '../../workspace/files/change-set';
import type { ShelvedChanges } from '../../workspace/history/history';
import { requireIntact } from '../../workspace/history/sealed-contents';
import { requireWorkspace } from '../../workspace/paths/moved-workspace';
import { admitApproved } from '../admit';
import { tellRemarks } from '../ask';
import { Call } from '../call';
import { judgeChosenChanges, shelvedChangesKind } from '../kinds/shelved-changes';
import { explain } from '../ruling';
import { tracedDiffs, unlessUnrecorded } from './change-report';
import { checkShelvedLosesNothing, lossesOf } from './git-history';
import { InPlace } from './in-place/in-place';
import { notifyLosses, notifyPutBack } from './in-place/notices';
import { putBack } from './in-place/put-back';
import type { Services } from '../services';
import { type ShelvedNote, shelvedNoteSchema } from './shelved-note';
import { withProgress } from '../../support/progress';

/** How long a change set that could not be stored is offered from memory. */
const UNSTORED_MS = 3_600_000;

const PUT_BACK = 'These changes were on disk, and were put back. They may be yours. Approve restores them.';

/** Stands in for the call that made a change set, whose session may have ended. */
function standInCall(services: Services, { heading, identity }: ShelvedNote): Call {
  const request = { tool: heading.tool, args: heading.args, cwd: heading.workspace, byPerson: true };
  return new Call(services, services.sessions.standIn(identity), request, heading.call);
}

/** Lists a change set that did not land, so that a person can still apply it. */
function offer(
  services: Services,
  changes: ChangeSet,
  note: ShelvedNote,
  stored: ShelvedChanges | null,
): void {
  const { heading, whole, stale } = note;
  const call = standInCall(services, note);
  const { session } = call;

  // An id that is made from the slot outlasts a restart of the daemon.
  const id = stored ? `review-${sha256(stored.slot).slice(0, 12)}` : undefined;
  const subject: Subject = {
    heading: {
      ...heading,
      kept: true,
      remember: [],
      editable: null,
      warnings: note.putBack ? [PUT_BACK] : heading.warnings,
    },
    repository: session.workspace.repository,
    proposal: new Proposal(call.root, changes, { whole, stale: new Set(stale) }),
    expires: stored?.expires ?? Date.now() + UNSTORED_MS,
    judge: () => ({ ...heading, effect: 'ask' }),
    async carryOut(approval) {
      const { changes: chosen, altered, skipped } = approval.choice;
      requireWorkspace(call.root);
      call.auditAs(heading);
      const left = new Set(skipped.map(({ path }) => path));
      await requireIntact(
        call.root,
        changes.filter(({ path }) => !left.has(path)),
      );
      const input = await judgeChosenChanges(call, chosen, {
        werePutBack: note.putBack === true,
        isFromHome: note.fromHome === true,
      });
      if (input.denied)
        throw new Refusal(`the policy denies ${input.denied.target}: ${explain(input.denied)}`);
      if (!note.putBack) await checkShelvedLosesNothing(call, chosen, heading);
      const diffs = await tracedDiffs(call.root, changes, chosen);
      await admitApproved(call, shelvedChangesKind, input, approval);
      services.filesChanged(call.root);
      const news = `the user has now applied changes of an earlier call that had not landed (${heading.tool}: ${heading.target}).`;
      session.news.add(null, news);
      tellRemarks(call, approval);
      const outcome = call.outcome(altered.length + skipped.length > 0 ? 'modified' : 'executed', news);
      await unlessUnrecorded(
        call,
        call.record({ type: 'accesses', call: call.id, accesses: [], diffs }, outcome),
      );
    },
  };
  const answered = services.reviews.open(subject, id);
  answered.then(() => (stored ? services.history.removeShelved(stored) : undefined)).catch(logError);
}

type Handling = Pick<ShelvedNote, 'whole' | 'stale' | 'putBack' | 'onDisk' | 'fromHome'>;

/** Stores a change set, so that a later daemon can offer it. */
export function storeChangeSet(
  call: Call,
  heading: Heading,
  changes: ChangeSet,
  handling: Handling,
  isAwaited = false,
): Promise<ShelvedChanges> {
  return withProgress(call.root, 'Storing the changes for review', () =>
    call.files.history.shelve(
      changes,
      {
        heading,
        identity: call.session.state.identity,
        ...handling,
      } satisfies ShelvedNote,
      isAwaited,
    ),
  );
}

/**
 * Shelves a change set for a day, and returns what was shelved. Where it cannot be stored, as on a full disk, it is offered
 * from memory: whole, or of changes that are to be put back, as many as are there.
 */
export async function shelve(
  call: Call,
  heading: Heading,
  changes: ChangeSet,
  handling: Handling,
): Promise<ChangeSet> {
  const note = { heading, identity: call.session.state.identity, ...handling };
  try {
    const stored = await storeChangeSet(call, heading, changes, handling);
    offer(call.services, stored.changes, note, stored);
    return changes;
  } catch (error) {
    logError(error, call.id);
    const ranks = rankChanges(changes, ({ after }) =>
      Number(after?.type === 'file' && !('bytes' in after.content)),
    );
    const inMemory = changes.filter((change) => !ranks.get(change));
    if (inMemory.length === 0 || (inMemory.length < changes.length && !handling.putBack)) return [];
    offer(call.services, inMemory, note, null);
    return inMemory;
  }
}

/** A review of changes on disk that a crash cut short has no answer, so only what must not stay is put back. */
async function resolveInterruptedReview(
  services: Services,
  stored: ShelvedChanges,
  note: ShelvedNote,
): Promise<void> {
  const circumstances = { text: '', started: Date.now(), lingered: true };
  const inPlace = await InPlace.find(standInCall(services, note), stored.changes, circumstances);
  const { call } = inPlace;
  const losses = await lossesOf(call, inPlace.changes);
  const due = inPlace.part(inPlace.changes, false, losses).back;
  const back =
    due.length > 0 ? await shelve(call, note.heading, due, { whole: false, stale: [], putBack: true }) : [];
  if (back.length > 0) {
    await putBack(services.history, back, call.origin, 0);
    await notifyPutBack(call, back);
  }
  const isBack = new Set(back);
  const staying = inPlace.changes.filter((change) => !isBack.has(change));
  await inPlace.leave(staying);
  await notifyLosses(call, staying, losses);
  await services.history.removeShelved(stored);
}

/** Offers the shelved change sets again as the daemon starts. A staged change set whose review a crash cut short counts as denied. */
export async function offerShelvedChanges(services: Services): Promise<void> {
  for (const stored of services.history.listShelved()) {
    try {
      const note = shelvedNoteSchema.parse(stored.note);
      if (note.onDisk) await resolveInterruptedReview(services, stored, note);
      else offer(services, stored.changes, note, stored);
    } catch (error) {
      // Its workspace may be gone, which must not keep the daemon from starting.
      logError(error);
    }
  }
}
