// A draft has at most one review in the queue. One that a turn's end or a person opens is patient: nothing has to wait
// for it, and it never expires. One that a command brings forward belongs to that command, as any other review does.
import type { Draft, OpenReview } from '../../drafts/draft';
import { logError } from '../../support/log';
import type { Question } from '../ask';
import { Call, type CallRequest } from '../call';
import type { Services } from '../services';
import { DraftReview, type Ending } from './draft-review';
import { type Pending, takeSnapshot } from './snapshot';
import { sessionForReview } from '../turns/turn-end';

interface Occasion extends Pick<CallRequest, 'signal' | 'waiting'> {
  /** The command that brings the review forward, if one does. */
  command?: string;
  pending?: Pending;
}

/** Makes the call under which a person reviews or discards a draft. */
export function callFor(
  services: Services,
  draft: Draft,
  request: Pick<CallRequest, 'signal' | 'waiting'> = {},
): Call {
  const session = sessionForReview(services, draft.identity, draft.record.prompts);
  session.draft = draft;
  return new Call(services, session, {
    tool: 'draft',
    args: {},
    cwd: draft.workspace.root,
    byPerson: true,
    ...request,
  });
}

/** No command hears how a patient review ends, so the draft keeps that for its agent's next call. */
async function afterReview(
  { drafts }: Services,
  draft: Draft,
  ending: Ending,
  isPatient: boolean,
): Promise<Ending> {
  draft.review = undefined;
  try {
    const unheard = [...draft.record.unheard, ...(isPatient ? ending.notes : [])];
    const isAnswered = ending.isApproved === true || ending.isSentBack === true;
    const isOffered = draft.record.isOffered && !isAnswered;
    draft.save({ unheard, isSentBack: isPatient && ending.isSentBack === true, isOffered });
    drafts.changed(draft.workspace.root);
    await drafts.removeIfSpent(draft);
  } catch (error) {
    logError(error);
  }
  return ending;
}

/** A full disk must not keep a review from opening. */
function markAsOffered(draft: Draft): void {
  try {
    draft.save({ isOffered: true });
  } catch (error) {
    logError(error);
  }
}

/** Gives the review once people can see it. There is none where nobody needs to. */
function open(
  services: Services,
  draft: Draft,
  occasion: Occasion,
): Promise<{ review?: OpenReview; ending?: Promise<Ending> }> {
  return draft.reviewing.runExclusive(async () => {
    const { files, review: earlier } = draft;
    const isPatient = occasion.command === undefined;
    const state = (): string => JSON.stringify([files.workCount, draft.record.closing]);
    if (earlier && isPatient && (!earlier.isPatient || earlier.shows === state())) return { review: earlier };
    if (earlier?.isPatient) earlier.withdraw();
    await earlier?.ended;
    if (!services.drafts.find(draft.id)) return {};
    await draft.followUser('whole');
    if (files.changed.length === 0 && !occasion.pending) return {};

    const withdrawal = new AbortController();
    let shown!: (id: string) => void;
    const showing = new Promise<string>((resolve) => (shown = resolve));
    const call = callFor(services, draft, {
      signal: occasion.signal ?? withdrawal.signal,
      waiting(id) {
        draft.review = {
          id,
          shows,
          isPatient,
          ended: ending.then(() => {}),
          withdraw: () => withdrawal.abort(),
        };
        services.drafts.changed(draft.workspace.root);
        shown(id);
        occasion.waiting?.(id);
      },
    });
    const [snapshot, shows] = await files.lock.runExclusive(
      async () => [await takeSnapshot(call, draft, occasion.pending), state()] as const,
    );
    if (isPatient) markAsOffered(draft);
    const ending = new DraftReview(call, draft, snapshot, occasion.command)
      .run()
      .then((result) => afterReview(services, draft, result, isPatient));
    await Promise.race([showing, ending]);
    return { review: draft.review, ending };
  });
}

/** Puts a draft in the queue. One that holds nothing for a person to see lands at once, and has no review. */
export async function offerDraft(services: Services, draft: Draft): Promise<OpenReview | undefined> {
  return (await open(services, draft, {})).review;
}

/** Has the draft reviewed and landed before a command goes further, and gives what its agent must be told. */
export async function reviewBefore(
  call: Call,
  draft: Draft,
  command: string,
  { pending, outlivesCaller }: Pick<Occasion, 'pending'> & Pick<Question, 'outlivesCaller'> = {},
): Promise<Ending> {
  const { request, session } = call;
  const signal = AbortSignal.any([
    session.ended,
    ...(request.signal && !outlivesCaller ? [request.signal] : []),
  ]);
  const waiting = (review: string): void => request.waiting?.(review);
  const opened = await open(call.services, draft, {
    command: await call.redactor.text(command),
    pending,
    signal,
    waiting,
  });
  const ending = (await opened.ending) ?? { isLanded: true, notes: [] };
  if (ending.isLanded || !pending) return ending;
  const again = ending.isApproved ? ' The files have landed as the user wants them, so commit again.' : '';
  const lost = `What this command did with git, such as a commit, was not kept, whatever its output says.${again}`;
  return { ...ending, notes: [...ending.notes, lost] };
}
