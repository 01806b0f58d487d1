// What a person can do with a draft apart from answering its review.
import type { Draft } from '../../drafts/draft';
import { changeOf } from '../../drafts/draft-files';
import type { DraftInfo } from '../../protocol/drafts';
import type { FileDiff } from '../../protocol/reviews';
import type { Proposal } from '../../review/proposal';
import { Refusal } from '../../support/errors';
import { logError } from '../../support/log';
import { oneLine } from '../../support/text';
import type { Services } from '../services';
import { shelveDrafted, takenOutOf } from './draft-review';
import { callFor, offerDraft } from './review';
import { proposalOf } from './snapshot';

const TASK_LENGTH = 120;

/** Lends `use` the draft's listed files as they are now. */
function withProposal<Result>(draft: Draft, use: (proposal: Proposal) => Result): Promise<Result> {
  return draft.files.lock.runExclusive(() => use(proposalOf(draft, draft.sources.map(changeOf))));
}

export async function describeDraft(draft: Draft): Promise<DraftInfo> {
  const { id, identity, record } = draft;
  const [prompt] = record.prompts;
  return {
    id,
    agent: identity.agent,
    task: identity.task ?? (prompt ? oneLine(prompt, TASK_LENGTH) : null),
    files: await withProposal(draft, (proposal) => proposal.files(() => false)),
    workspace: draft.workspace.root,
    created: record.created,
    running: draft.agent !== undefined,
    sessions: record.sessions.map(({ session }) => session),
    review: draft.review?.id ?? null,
  };
}

export function draftedFile(draft: Draft, path: string): Promise<FileDiff> {
  return withProposal(draft, (proposal) => proposal.diff(path));
}

/** Gives the id of the draft's review. */
export async function reviewNow(services: Services, draft: Draft): Promise<string> {
  const review = draft.sources.length > 0 || draft.review ? await offerDraft(services, draft) : undefined;
  if (!review) throw new Refusal(`${draft.id} has no changes to review`);
  return review.id;
}

async function shelveDiscarded(services: Services, draft: Draft): Promise<void> {
  const call = callFor(services, draft);
  await call.attempt(takenOutOf(draft), call.outcome('denied', 'The user discarded the draft.'));
  await shelveDrafted(call, draft, draft.sources.map(changeOf));
}

export async function discardDraft(services: Services, draft: Draft): Promise<void> {
  const { files } = draft;
  await draft.reviewing.runExclusive(async () => {
    if (draft.review?.isPatient === false)
      throw new Refusal(`its agent is waiting for ${draft.review.id}. Answer that first`);
    draft.review?.withdraw();
    await draft.review?.ended;
    await files.lock.runExclusive(async () => {
      // The person has asked for it to go, so it goes even where there is no room to shelve it.
      if (draft.sources.length > 0) await shelveDiscarded(services, draft).catch(logError);
      await files.forget(files.all.map(({ path }) => path));
      await files.tidy();
    });
  });
  draft.hasUncollected = false;
  if (draft.agent) {
    draft.startAfresh();
    draft.tell('the user discarded your draft. The files are as the user has them again.');
  }
  await services.drafts.removeIfSpent(draft);
}
