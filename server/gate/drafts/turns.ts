// What happens to a draft around its agent's calls, and at the start and the end of a turn.
import { setTimeout as delay } from 'node:timers/promises';
import type { Draft } from '../../drafts/draft';
import { fromAirlock } from '../../support/text';
import type { HandedCalls } from '../agent-calls/handed';
import type { Call } from '../call';
import { admitOwnWrites } from './own-writes';
import { offerDraft } from './review';

const MAX_KEPT_PROMPTS = 10;
const MAX_KEPT_LENGTH = 4000;
const REVIEWER_POLL_MS = 500;
/** An editor that reloads is gone for a moment. */
const REVIEWER_GRACE_MS = 15_000;

/** What an agent is told as its turn ends. */
export interface TurnEnding {
  /** Set where the agent must go on, with what it is to mend. */
  goOn?: string;
  /** For the person, in the agent's window. */
  message?: string;
}

/** The text is redacted before it is cut, because half of a secret would no longer be recognised. */
export async function wordsToKeep(call: Call, text: string): Promise<string> {
  const redacted = (await call.redactor.text(text)).trim();
  return redacted.length > MAX_KEPT_LENGTH ? `${redacted.slice(0, MAX_KEPT_LENGTH)}…` : redacted;
}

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
  // Some agents take what Airlock has sent back for a new prompt.
  if (text.startsWith(fromAirlock(''))) return;
  const prompt = await wordsToKeep(call, text);
  const { prompts, round } = draft.record;
  const isFirst = prompts.length === 0 || (draft.sources.length === 0 && round === 1);
  if (isFirst) draft.save({ prompts: [prompt], closing: null, since: new Date().toISOString() });
  else
    draft.save({
      prompts: [...prompts.slice(0, 1), ...[...prompts.slice(1), prompt].slice(1 - MAX_KEPT_PROMPTS)],
      closing: null,
    });
  call.services.drafts.changed(call.root);
}

/** Waits for the answer to a patient review, for as long as somebody may give one and the agent waits too. */
export async function whileAttended(
  { services, session, request }: Call,
  ended: Promise<unknown>,
): Promise<void> {
  const isAttended = (): boolean => services.reviews.reviewers.attends(session.workspace.repository);
  const hasEnded = ended.then(() => true);
  let lastSeen = isAttended() ? Date.now() : 0;
  while (Date.now() - lastSeen < REVIEWER_GRACE_MS && !request.signal?.aborted) {
    if (await Promise.race([hasEnded, delay(REVIEWER_POLL_MS, false, { ref: false })])) return;
    if (isAttended()) lastSeen = Date.now();
  }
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
          `nothing has landed yet. Review ${draft.id} in VS Code or with \`airlock review\`.`,
        ),
      };
  }
  if (!draft.record.isSentBack || call.request.signal?.aborted) return {};
  return { goOn: draft.takeUnheard().map(fromAirlock).join('\n') };
}
