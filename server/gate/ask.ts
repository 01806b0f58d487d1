// Puts a call before a person: words the review, with secrets redacted, waits for the answer, and makes the grants
// that the person asked to remember. `admit.ts` decides when to ask, and what an approval leads to.
import type { Verdict } from '../judge/judge';
import type { Decision, GrantScope } from '../protocol/decision';
import type { Grant } from '../protocol/grants';
import { NEVER, type Review } from '../protocol/reviews';
import type { TraceEvent } from '../protocol/trace';
import { Proposal } from '../review/proposal';
import type { Heading, Declined, Subject, Approved } from '../review/subject';
import { fromNow } from '../sessions/state';
import { Refusal } from '../support/errors';
import { mapWithYields } from '../support/event-loop';
import { newId, sha256 } from '../support/ids';
import { logError } from '../support/log';
import { oneLine } from '../support/text';
import { displayPath, hashOf } from '../workspace/files/entries';
import { cacheHash } from '../workspace/files/hashing';
import type { Call } from './call';
import { checkGrantableAlways, checkTakesEffect, grant, grantAlways } from './controls/grants';

/** Past this many, a list of grants is no longer something that a person reads. */
const MAX_SCOPES = 20;
const TITLE_LENGTH = 120;

/** What a person is shown. */
export interface Question extends Pick<Review, 'action' | 'target' | 'undo' | 'draft' | 'turn'> {
  decision: Decision;
  /** For each access that asks, the grant that would cover it; null where none can. */
  scopes: (GrantScope | null)[];
  proposal?: Proposal;
  editable?: Review['editable'];
  warnings?: string[];
  connections?: string[];
  /** Whether the review goes on after the caller has stopped waiting. */
  outlivesCaller?: boolean;
  /** Whether it waits for as long as it takes, with or without a reviewer. */
  isPatient?: boolean;
  /** Is told how the review ended, where that was no approval. */
  declined?(answer: Declined): void;
  /** Takes the comments that came with an approval. Without it, they wait as news for the agent. */
  passOnRemarks?(remarks: string): void;
}

/** How the review queue judges a waiting call, and carries out its approval. */
export type Reviewed = Pick<Subject, 'judge' | 'carryOut'>;

/** The `scopes` of a question about these verdicts. */
export function grantScopesOf(verdicts: Verdict[]): Question['scopes'] {
  return verdicts.filter(({ effect }) => effect === 'ask').map((one) => (one.grantable ? one.grant : null));
}

/** Redacts a command, unless that would hide something that runs from the person who approves it. */
async function shownTarget(call: Call, { action, target }: Question): Promise<string> {
  const redacted = await call.redactor.text(target);
  // The shape is a command's spaces and operators, but for those between the parts of a cookie.
  const shape = (text: string): string => text.replace(/; ?[\w.-]+=/g, '').replace(/[^`;|&<>(\s]/g, '');
  return action === 'run' && shape(redacted) !== shape(target) ? target : redacted;
}

/** The text is redacted before it is cut, because half of a secret would no longer be recognised. */
async function titleOf({ session, prompt, redactor }: Call): Promise<string | null> {
  const text = session.state.identity.task ?? (prompt === session.prompt ? session.promptText : null);
  return text ? oneLine(await redactor.text(text), TITLE_LENGTH) : null;
}

export async function headingOf(call: Call, question: Question): Promise<Heading> {
  const { redactor } = call;
  const { risk, rule, source, reason } = question.decision;
  const scopes = [...new Map(question.scopes.map((scope) => [JSON.stringify(scope), scope])).values()];
  const listed = scopes.length <= MAX_SCOPES && scopes.every((scope) => scope !== null) ? scopes : [];
  const isFreeOfSecrets = JSON.stringify(await redactor.value(listed)) === JSON.stringify(listed);
  return {
    call: call.id,
    session: call.session.id,
    workspace: call.root,
    agent: call.agent,
    title: await titleOf(call),
    tool: call.request.tool,
    action: question.action,
    target: await shownTarget(call, question),
    args: await redactor.value(call.request.args),
    risk,
    rule,
    source,
    reason: await redactor.text(reason),
    editable: question.editable ?? null,
    undo: question.undo,
    warnings: question.warnings ?? [],
    connections: question.connections ?? [],
    remember: isFreeOfSecrets ? listed : [],
    kept: false,
    ...(question.draft && { draft: question.draft }),
    ...(question.turn && { turn: question.turn }),
  };
}

/** An edited command or argument that was shown redacted must not run with the redaction in it. */
function restoreRedacted(call: Call, question: Question, heading: Heading, approval: Approved): void {
  if (approval.command !== undefined) {
    if (heading.editable !== 'command') throw new Refusal('this review has no command to edit');
    if (approval.command === heading.target) approval.command = undefined;
    else if (heading.target !== question.target && /\[redacted/i.test(approval.command)) {
      throw new Refusal('the edited command still holds a redacted part: type its value, or take it out');
    }
  }
  if (approval.args !== undefined) {
    if (heading.editable !== 'args') throw new Refusal('this review has no arguments to edit');
    for (const [name, value] of Object.entries(approval.args)) {
      if (JSON.stringify(value) === JSON.stringify(heading.args[name]))
        approval.args[name] = call.request.args[name];
    }
    if (JSON.stringify(approval.args) === JSON.stringify(call.request.args)) approval.args = undefined;
  }
}

/** The record of an approval, bound to the call and to each file's content. */
export async function approvalEvent(call: Call, approval: Approved, lunch?: Grant): Promise<TraceEvent> {
  const { review, expires, choice, command, args, byPerson } = approval;
  const modified =
    choice.altered.length + choice.skipped.length > 0 || command !== undefined || args !== undefined;
  const files = await mapWithYields(choice.changes, async ({ path, before, after }) => {
    await cacheHash(before);
    await cacheHash(after);
    return { path: displayPath(call.root, path), before: hashOf(before), after: hashOf(after) };
  });
  const digest = sha256(
    JSON.stringify([call.id, call.request.tool, args ?? call.request.args, command, files]),
  );
  const whyNobodyWasNeeded = lunch
    ? `the lunch switch of ${lunch.approver} allows it (${lunch.id})`
    : 'a new grant or policy allows it';
  return {
    type: 'answer',
    call: call.id,
    review,
    answer: modified ? 'modified' : 'approved',
    approver: byPerson ? call.session.state.identity.user : null,
    reason: byPerson ? null : whyNobodyWasNeeded,
    bound: { digest, expires, files },
  };
}

/** Refuses an approval whose grants could not be made, while the person can still answer otherwise. */
async function checkRemembered(call: Call, heading: Heading, { remember, lasts }: Approved): Promise<void> {
  if (remember.length > 0 && heading.remember.length === 0)
    throw new Refusal('this review cannot be remembered: it is asked every time');
  if (lasts === 'always') await checkGrantableAlways(call.services, call.session.workspace, remember);
  for (const scope of remember) checkTakesEffect(call.services, call.session.workspace, scope);
}

async function makeRememberedGrants(call: Call, approval: Approved): Promise<void> {
  const { services, session, holder } = call;
  const { lasts } = approval;
  const reason = approval.reason || `answer to ${approval.review}`;
  const expires = typeof lasts === 'number' ? fromNow(lasts) : null;
  for (const scope of approval.remember) {
    if (lasts === 'always') await grantAlways(services, session.workspace, { ...scope, reason });
    // A subagent cannot use a grant for always, so the one that asked gets a grant of its own.
    if (lasts !== 'always' || call.isDelegated)
      await grant(services, session, { ...scope, holder, reason, expires });
  }
}

/** The lunch switch, where it is on and the question is about edits. */
export function lunchSwitchFor({ services, session }: Call, { proposal }: Question): Grant | undefined {
  return proposal && services.repositoryGrants.lunch(session.workspace);
}

/** Tells the agent why a review ended without an approval. */
export function whyDeclined({ byPerson, reason, isSentBack }: Declined): string {
  if (!byPerson) return `${reason}.`;
  if (isSentBack) return `the user sent it back. ${reason ?? ''}`.trim();
  return reason
    ? `the user said no, with this reason: ${reason}`
    : 'the user said no. Do not try it another way.';
}

/** Opens a review of a call that is in the trace already, and waits for its end. */
export async function ask(call: Call, question: Question, reviewed: Reviewed): Promise<Approved | Declined> {
  const { services, session } = call;
  const heading = await headingOf(call, question);
  const review = newId('review');
  await call.record({ type: 'review', call: call.id, review });
  services.expiries.expect(call.subagent?.delegation.expires ?? null);
  const caller = question.outlivesCaller ? undefined : call.request.signal;
  const subject: Subject = {
    heading,
    repository: session.workspace.repository,
    proposal: question.proposal ?? new Proposal(call.root, []),
    expires: question.isPatient ? Date.parse(NEVER) : Date.now() + call.policy.reviewTimeout,
    isPatient: question.isPatient,
    signal: caller ? AbortSignal.any([caller, session.ended]) : session.ended,
    isAnsweredByGrant: lunchSwitchFor(call, question) !== undefined,
    shown: () => call.request.waiting?.(review),
    judge: () => reviewed.judge(),
    async carryOut(approval) {
      restoreRedacted(call, question, heading, approval);
      await checkRemembered(call, heading, approval);
      await reviewed.carryOut(approval);
    },
  };
  const answer = await services.reviews.open(subject, review);

  if ('choice' in answer) {
    if (answer.remarks && question.passOnRemarks) question.passOnRemarks(answer.remarks);
    else tellRemarks(call, answer);
    // The effect has happened by now, so a grant that cannot be stored must not turn into a denial.
    await makeRememberedGrants(call, answer).catch((error: unknown) => logError(error, call.id));
  } else {
    question.declined?.(answer);
    const approver = answer.byPerson ? session.state.identity.user : null;
    const ending = {
      review,
      answer: answer.answer,
      approver,
      reason: answer.reason,
      sentBack: answer.isSentBack || undefined,
    };
    // Nothing comes of a denial, and the caller must get to shelve its changes even on a full disk.
    await call
      .record({ type: 'answer', call: call.id, ...ending })
      .catch((error: unknown) => logError(error, call.id));
  }
  return answer;
}

export function tellRemarks({ session, holder }: Call, { remarks }: Approved): void {
  if (remarks) session.news.add(holder, remarks);
}
