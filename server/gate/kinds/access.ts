import type { Action } from '../../protocol/decision';
import { addOffer } from '../../sessions/subagents';
import { ask, whyNot } from '../ask';
import { type Call, type Denied, explain, traced } from '../call';
import { atLeastAsk } from '../changes/change-access';
import { noteHardLinks } from '../hidden/in-workspace';
import type { Verdict } from '../../judge/judge';

/** A call that is one access, which the agent's own tool carries out. */
export interface Access {
  action: Exclude<Action, 'write' | 'delete' | 'run'>;
  target: string;
  /** A tool's arguments, which rules can match and a person can edit. */
  args?: Record<string, unknown>;
  /** A reason to ask even where the policy allows it. */
  askBecause?: string;
}

export interface Admitted {
  allowed: true;
  verdict: Verdict;
  /** Set where a person changed them. */
  args?: Record<string, unknown>;
  note?: string;
}

const UNDO: Record<Access['action'], string> = {
  read: 'What the agent has read cannot be taken back.',
  net: 'A request that was sent cannot be taken back.',
  tool: 'Airlock cannot undo what this tool does.',
  delegate: "Each of the subagent's own calls is judged as well.",
};

function carryOut(call: Call, verdict: Verdict): void {
  const { session, id, prompt, subagent } = call;
  session.recordUse(verdict);
  if (verdict.action !== 'delegate') return;
  const made = { call: id, kind: verdict.target, prompt, scopes: verdict.scopes ?? [] };
  addOffer(session.state, made, subagent?.delegation);
  session.save();
}

export async function gateAccess(call: Call, access: Access): Promise<Admitted | Denied> {
  const judge = (args = access.args): Verdict => {
    const now = call.judge().access({ ...access, args, cwd: call.request.cwd });
    return access.askBecause ? { ...atLeastAsk(now, access.askBecause), grantable: false } : now;
  };
  const byName = judge();
  const isRead = access.action === 'read' && byName.effect !== 'deny';
  const verdict =
    isRead && byName.resolved && (await noteHardLinks(call, byName.resolved)) ? judge() : byName;
  if (verdict.effect === 'deny') return call.refuse(verdict);
  if (verdict.effect === 'allow') {
    carryOut(call, verdict);
    await call.attempt(verdict, call.outcome('executed'));
    return { allowed: true, verdict };
  }

  await call.attempt(verdict);
  const answer = await ask(call, {
    action: access.action,
    target: verdict.target,
    decision: verdict,
    scopes: [verdict.grantable ? verdict.grant : null],
    editable: access.args ? 'args' : null,
    warnings: access.askBecause ? [access.askBecause] : [],
    undo: UNDO[access.action],
    judge(yes) {
      const now = judge(yes?.args);
      return now.resolved === verdict.resolved
        ? now
        : { ...now, effect: 'deny', reason: 'the path now leads elsewhere' };
    },
  });
  if (!('choice' in answer)) return call.deny(whyNot(answer));

  const { args } = answer;
  const approved = judge(args);
  if (approved.effect === 'deny') return call.deny(`${explain(approved)}.`);
  const note = args && `Airlock: the user changed this call's arguments to ${JSON.stringify(args)}`;
  const outcome = args ? 'modified' : 'executed';
  carryOut(call, approved);
  await call.record(
    { type: 'accesses', call: call.id, accesses: [traced(approved, outcome)] },
    call.outcome(outcome, note),
  );
  return { allowed: true, verdict: approved, args, note };
}
