// What happens to a draft around its agent's calls, and at the start and the end of a turn.
import type { Draft } from '../../drafts/draft';
import { fromAirlock } from '../../support/text';
import type { HandedCalls } from '../agent-calls/handed';
import type { Call } from '../call';
import { isSentByAirlock, type TurnEnding, whileAttended, withPrompt, wordsToKeep } from '../turns/turn-end';
import { admitOwnWrites } from './own-writes';
import { offerDraft } from './review';

/** Takes in what the agent's process has written, and shows it what the user has saved and what the policy hides now. */
export async function catchUp(call: Call, handed: HandedCalls, extent: 'quick' | 'whole'): Promise<void> {
  const { session } = call;
  const { draft, confinedAgent: agent } = session;
  if (!draft || call.halt) return;
  await admitOwnWrites(call, (path) => handed.isWriting(session, path));
  await draft.followUser(extent);
  await agent?.hide(call.with({ subagent: undefined }).judge().plan(), session.sandboxes.knowledge.scans);
}

export async function notePrompt(call: Call, draft: Draft, text: string): Promise<void> {
  if (isSentByAirlock(text)) return;
  const prompt = await wordsToKeep(call, text);
  const { prompts, round } = draft.record;
  const isFirst = prompts.length === 0 || (draft.sources.length === 0 && round === 1);
  if (isFirst) draft.save({ prompts: [prompt], closing: null, since: new Date().toISOString() });
  else draft.save({ prompts: withPrompt(prompts, prompt), closing: null });
  call.services.drafts.changed(call.root);
}

export async function endTurnInDraft(
  call: Call,
  draft: Draft,
  closing: string | undefined,
): Promise<TurnEnding> {
  if (!draft.record.isSentBack) {
    draft.save({ closing: closing ? await wordsToKeep(call, closing) : null });
    const review = await offerDraft(call.services, draft);
    if (review) await whileAttended(call, review.ended);
    if (review && draft.review === review)
      return {
        message: fromAirlock(
          `nothing has landed yet. Review ${draft.id} in VS Code or with \`airlock review\`. If you send it back, tell the agent to go on.`,
        ),
      };
  }
  if (!draft.record.isSentBack || call.request.signal?.aborted) return {};
  return { goOn: draft.takeUnheard() };
}
