// A call that is one access, such as reading a file, and that the agent's own tool carries out.
import type { Verdict } from '../../judge/judge';
import type { Action } from '../../protocol/decision';
import { addOffer } from '../../sessions/subagents';
import { admit } from '../admit';
import { grantScopesOf } from '../ask';
import type { Call } from '../call';
import { withHardLinks } from '../hidden/in-workspace';
import { atLeastAsk } from '../judging';
import type { Kind } from '../kind';
import { type Ruling, tracedAccess } from '../ruling';

export interface Access {
  action: Exclude<Action, 'write' | 'delete' | 'run'>;
  target: string;
  /** A tool's arguments, which rules can match and a person can edit. */
  args?: Record<string, unknown>;
  /** A reason to ask even where the policy allows it. */
  askBecause?: string;
}

interface AccessInput extends Access {
  /** For a read: the file that the path led to at first, which is the only one that a person can approve. */
  resolved?: string | null;
}

export interface AccessPermit {
  /** The call, now knowing the hard links to hidden files. Judge what lies beneath a folder with this one. */
  call: Call;
  verdict: Verdict;
  /** The arguments, where a person changed them. */
  args?: Record<string, unknown>;
  note?: string;
}

const UNDO: Record<Access['action'], string> = {
  read: 'What the agent has read cannot be taken back.',
  net: 'A request that was sent cannot be taken back.',
  tool: 'Airlock cannot undo what this tool does.',
  delegate: "Each of the subagent's own calls is judged as well.",
};

/** Notes an allowed delegation, so that the subagent which comes of it gets its scopes. */
function offerDelegation({ session, id, prompt, subagent }: Call, { target, scopes = [] }: Verdict): void {
  addOffer(session.state, { call: id, kind: target, prompt, scopes }, subagent?.delegation);
  session.save();
}

const accessKind: Kind<AccessInput, AccessPermit> = {
  judge(judging, { action, target, args, askBecause, resolved }) {
    const verdict = judging.tally(
      judging.judge.access({ action, target, args, cwd: judging.call.request.cwd }),
    );
    if (resolved !== undefined && verdict.resolved !== resolved)
      return { verdict: { ...verdict, effect: 'deny', reason: 'the path now leads elsewhere' } };
    return { verdict: askBecause ? { ...atLeastAsk(verdict, askBecause), grantable: false } : verdict };
  },

  // The outcome goes into the same write as the call, because each write to the trace waits for the disk.
  events: ({ call, judged }) => (judged.verdict.effect === 'allow' ? [call.outcome('executed')] : []),

  show: ({ input: { action, args, askBecause }, judged: { verdict } }) => ({
    action,
    target: verdict.target,
    decision: verdict,
    scopes: grantScopesOf([verdict]),
    editable: args ? 'args' : null,
    warnings: askBecause ? [askBecause] : [],
    undo: UNDO[action],
  }),

  amend: ({ input }, { args = input.args }) => ({ ...input, args }),

  async permit({ call, judged: { verdict } }, approval) {
    if (verdict.action === 'delegate') offerDelegation(call, verdict);
    // A file that asks, or that only this subagent may read, is absent from a confined agent's view until now.
    if (verdict.action === 'read' && verdict.resolved)
      await call.session.confinedAgent?.reveal(verdict.resolved);
    if (!approval) return { call, verdict };
    const { args } = approval;
    const note = args && `Airlock: the user changed this call's arguments to ${JSON.stringify(args)}`;
    const outcome = args ? 'modified' : 'executed';
    await call.record(
      { type: 'accesses', call: call.id, accesses: [tracedAccess(verdict, outcome)] },
      call.outcome(outcome, note),
    );
    return { call, verdict, args, note };
  },
};

export async function admitAccess(call: Call, access: Access): Promise<Ruling<AccessPermit>> {
  if (access.action !== 'read') return admit(call, accessKind, access);
  const { effect, resolved } = call.judge().access({ ...access, cwd: call.request.cwd });
  const informed = effect !== 'deny' && resolved ? await withHardLinks(call, resolved) : call;
  return admit(informed, accessKind, { ...access, resolved });
}

/** A call that may read a folder, and the judge for what lies beneath it. */
export interface FolderPermit {
  call: Call;
  root: string;
  judge: ReturnType<Call['judge']>;
}

export async function admitFolderRead(call: Call, target: string): Promise<Ruling<FolderPermit>> {
  const ruling = await admitAccess(call, { action: 'read', target });
  if (!ruling.allowed) return ruling;
  const { grant, effect, resolved } = ruling.verdict;
  // A person's approval of this folder covers what asks for the same reason beneath it.
  const judge = ruling.call.judge(effect === 'ask' && grant ? [grant] : []);
  return { ...ruling, root: resolved ?? target, judge };
}
