import type { Decision, GrantScope } from '../protocol/decision';
import type { Grant } from '../protocol/grants';
import type { Review } from '../protocol/reviews';
import type { TraceEvent } from '../protocol/trace';
import { Proposal } from '../review/proposal';
import type { Heading, No, Yes } from '../review/subject';
import { fromNow } from '../sessions/state';
import { mapWithYields } from '../support/event-loop';
import { Refusal } from '../support/errors';
import { newId, sha256 } from '../support/ids';
import { displayPath, hashOf } from '../workspace/entries';
import { learnHash } from '../workspace/hashing';
import { requireWorkspace } from '../workspace/whereabouts';
import { type Call, explain } from './call';
import { checkScope, checkStanding, grant, grantAlways, isDelegated, judgeAtLunch } from './controls/grants';

/** Past this many, a list of grants is no longer something that a person reads. */
const MAX_SCOPES = 20;

export interface Question extends Pick<Review, 'action' | 'target' | 'undo'> {
  decision: Decision;
  /** For each access that asks, the grant that would cover it; null where none can. */
  scopes: (GrantScope | null)[];
  proposal?: Proposal;
  editable?: Review['editable'];
  warnings?: string[];
  connections?: string[];
  /** Whether the review goes on after the caller has left. */
  survives?: boolean;
  /** What policy says now: of the call as it waits, or as a person approved it. */
  judge(yes?: Yes): Decision;
  /** The effect, where it must happen before anybody else can answer. */
  carryOut?(yes: Yes): void | Promise<void>;
}

/** Redacts a command, unless that would hide something that runs from the person who approves it. */
async function shownTarget(call: Call, { action, target }: Question): Promise<string> {
  const redacted = await call.services.traces.redactor(call.root).text(target);
  // Words and operators, but for those between the parts of a cookie.
  const shape = (text: string): string => text.replace(/; ?[\w.-]+=/g, '').replace(/[^`;|&<>(\s]/g, '');
  return action === 'run' && shape(redacted) !== shape(target) ? target : redacted;
}

export async function headingOf(call: Call, question: Question): Promise<Heading> {
  const redactor = call.services.traces.redactor(call.root);
  const { risk, rule, source, reason } = question.decision;
  const scopes = [...new Map(question.scopes.map((scope) => [JSON.stringify(scope), scope])).values()];
  const listed = scopes.length <= MAX_SCOPES && scopes.every((scope) => scope !== null) ? scopes : [];
  const secretFree = JSON.stringify(await redactor.value(listed)) === JSON.stringify(listed);
  return {
    call: call.id,
    session: call.session.id,
    workspace: call.root,
    agent: call.agent,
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
    remember: secretFree ? listed : [],
    kept: false,
  };
}

/** An edited command or argument that was shown redacted must not run with the redaction in it. */
function restoreRedacted(call: Call, question: Question, heading: Heading, yes: Yes): void {
  if (yes.command !== undefined) {
    if (heading.editable !== 'command') throw new Refusal('this review has no command to edit');
    if (yes.command === heading.target) yes.command = undefined;
    else if (heading.target !== question.target && /\[redacted/i.test(yes.command)) {
      throw new Refusal('the edited command still holds a redacted part: type its value, or take it out');
    }
  }
  if (yes.args !== undefined) {
    if (heading.editable !== 'args') throw new Refusal('this review has no arguments to edit');
    for (const [name, value] of Object.entries(yes.args)) {
      if (JSON.stringify(value) === JSON.stringify(heading.args[name]))
        yes.args[name] = call.request.args[name];
    }
    if (JSON.stringify(yes.args) === JSON.stringify(call.request.args)) yes.args = undefined;
  }
}

/** The record of an approval, bound to the call and to each file's content. */
export async function approvalEvent(call: Call, yes: Yes, lunch?: Grant): Promise<TraceEvent> {
  const { review, expires, choice, command, args } = yes;
  const modified =
    choice.altered.length + choice.skipped.length > 0 || command !== undefined || args !== undefined;
  const files = await mapWithYields(choice.changes, async ({ path, before, after }) => {
    await learnHash(before);
    await learnHash(after);
    return { path: displayPath(call.root, path), before: hashOf(before), after: hashOf(after) };
  });
  const digest = sha256(
    JSON.stringify([call.id, call.request.tool, args ?? call.request.args, command, files]),
  );
  const spared = lunch
    ? `the lunch switch of ${lunch.approver} allows it (${lunch.id})`
    : 'a new grant or policy allows it';
  return {
    type: 'answer',
    call: call.id,
    review,
    answer: modified ? 'modified' : 'approved',
    approver: yes.byPerson ? call.session.state.identity.user : null,
    reason: yes.byPerson ? null : spared,
    bound: { digest, expires, files },
  };
}

async function remember(call: Call, yes: Yes): Promise<void> {
  const { services, session, holder } = call;
  const reason = yes.reason || `answer to ${yes.review}`;
  const expires = typeof yes.lasts === 'number' ? fromNow(yes.lasts) : null;
  for (const scope of yes.remember) {
    if (yes.lasts === 'always') await grantAlways(services, session.workspace, { ...scope, reason });
    // A subagent has no part in "always", so the one that asked gets a grant of its own.
    if (yes.lasts !== 'always' || isDelegated(call))
      await grant(services, session, { ...scope, holder, reason, expires });
  }
}

/** The lunch switch, where it is on and the question is about edits. */
function lunchFor({ services, session }: Call, { proposal }: Question): Grant | undefined {
  return proposal && services.standing.lunch(session.workspace);
}

function judgeWaiting(call: Call, question: Question): Decision {
  const now = question.judge();
  const lunch = now.effect === 'ask' && lunchFor(call, question);
  return lunch ? judgeAtLunch(call, lunch, () => question.judge()) : now;
}

/** Why a review ended without a yes, for the agent. */
export function whyNot({ byPerson, reason }: No): string {
  if (!byPerson) return `${reason}.`;
  return reason
    ? `the user said no, with this reason: ${reason}`
    : 'the user said no. Do not try it another way.';
}

/** Puts a recorded call before a person, and records the answer before anything comes of it. */
export async function ask(call: Call, question: Question): Promise<Yes | No> {
  const heading = await headingOf(call, question);
  const review = newId('review');
  await call.record({ type: 'review', call: call.id, review });
  call.services.expiries.expect(call.subagent?.delegation.expires ?? null);
  const caller = question.survives ? undefined : call.request.signal;

  const answered = call.services.reviews.open(
    {
      heading,
      repository: call.session.workspace.repository,
      proposal: question.proposal ?? new Proposal(call.root, []),
      expires: Date.now() + call.policy.reviewTimeout,
      signal: caller ? AbortSignal.any([caller, call.session.ended]) : call.session.ended,
      spared: lunchFor(call, question) !== undefined,
      shown: () => call.request.waiting?.(review),
      judge: () => judgeWaiting(call, question),
      async carryOut(yes) {
        requireWorkspace(call.root);
        restoreRedacted(call, question, heading, yes);
        if (yes.remember.length > 0 && heading.remember.length === 0) {
          throw new Refusal('this review cannot be remembered: it is asked every time');
        }
        if (yes.lasts === 'always') await checkStanding(call.services, call.session.workspace, yes.remember);
        else yes.remember.forEach(checkScope);
        const { hash } = call.policy;
        const now = question.judge(yes);
        if (now.effect === 'deny') {
          const edited = yes.command !== undefined || yes.args !== undefined;
          // A person's own edit can be corrected, so only that leaves the review open.
          throw new (edited ? Refusal : Error)(`the policy denies this: ${explain(now)}`);
        }
        const lunch = now.effect === 'ask' ? lunchFor(call, question) : undefined;
        await call.record(await approvalEvent(call, yes, lunch));
        // Recording took a moment, in which the session may have been frozen or the policy changed.
        const last = call.halt || call.policy.hash !== hash ? question.judge(yes) : now;
        if (last.effect === 'deny') throw new Error(`the policy denies this: ${explain(last)}`);
        requireWorkspace(call.root);
        await question.carryOut?.(yes);
      },
    },
    review,
  );
  const answer = await answered;

  if ('choice' in answer) {
    // The effect has happened by now, so a grant that cannot be stored must not turn into a denial.
    await remember(call, answer).catch((error: unknown) => console.error(error));
  } else {
    const approver = answer.byPerson ? call.session.state.identity.user : null;
    const event = {
      type: 'answer',
      call: call.id,
      review,
      answer: answer.answer,
      approver,
      reason: answer.reason,
    } as const;
    // Nothing comes of a no, so the caller must get to keep the change set even on a full disk.
    await call.record(event).catch((error: unknown) => console.error(error));
  }
  return answer;
}
