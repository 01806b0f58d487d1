// A command's connection to a remote that the person configured, which the daemon makes with their credentials.
// It lets git fetch, or list the remote's refs for a push. What is pushed is judged as a kind of its own.
import type { Service } from '../../egress/git/addresses';
import type { AccessRequest, Verdict } from '../../judge/judge';
import { escapePath } from '../../policy/matching/path-pattern';
import { grantScopesOf } from '../ask';
import { atLeastAsk, type Judging } from '../judging';
import type { Kind } from '../kind';
import { explain, tracedAccess } from '../ruling';

export interface RemoteUse {
  service: Service;
  /** The remote's address, for people. */
  shown: string;
  /** The connection, or the read of a local path, that it amounts to. */
  access: Pick<AccessRequest, 'target' | 'method'> & { action: 'net' | 'read' };
  /** Set for a submodule that an agent of this session may have named. */
  isNew: boolean;
  /** Whether a person has approved it for this command already. */
  isApproved: boolean;
}

/** The person's own configuration answers for a default, even of a private address. It lifts no rule. */
function judgeRemote({ judge, call }: Judging, { service, access }: RemoteUse): Verdict {
  const request = { ...access, cwd: call.root };
  const verdict = judge.access(request);
  if (verdict.effect === 'allow' || verdict.rule !== null) return verdict;
  const isOffline = access.action === 'net' && (call.policy.pool.defaults.net?.effect ?? 'deny') === 'deny';
  // A push has the rules for `git push` to answer for it.
  if (isOffline && service === 'git-upload-pack') return verdict;
  const pattern = access.action === 'read' ? escapePath(access.target) : verdict.grant?.pattern;
  if (!pattern || !verdict.grantable) return verdict;
  return call.judge([{ id: 'configured-remote', action: access.action, pattern }]).access(request);
}

export const gitRemoteKind: Kind<RemoteUse, { byPerson: boolean }> = {
  isPartOfCall: true,

  judge(judging, input) {
    const byPolicy = judging.tally(judgeRemote(judging, input));
    const reason = `.gitmodules has changed during this session, and names ${input.shown}.`;
    const asked = input.isNew ? atLeastAsk(byPolicy, reason) : byPolicy;
    const verdict: Verdict =
      input.isApproved && asked.effect === 'ask' ? { ...asked, effect: 'allow' } : asked;
    return { verdict, denial: verdict.effect === 'deny' ? `${explain(verdict)}.` : undefined };
  },

  events({ call, judged: { verdict } }) {
    const outcome = ({ allow: 'executed', ask: 'pending', deny: 'denied' } as const)[verdict.effect];
    return [{ type: 'accesses', call: call.id, accesses: [tracedAccess(verdict, outcome)] }];
  },

  show: ({ input, judged: { verdict } }) => ({
    action: verdict.action,
    target: verdict.target,
    decision: verdict,
    scopes: grantScopesOf([verdict]),
    warnings: [`Git would connect to ${input.shown} with your credentials.`],
    undo: "What is fetched is judged with the command's other changes. A push is reviewed by itself.",
  }),

  amend: ({ input }) => input,

  permit: (_current, approval) => ({ byPerson: approval?.byPerson === true }),
};
