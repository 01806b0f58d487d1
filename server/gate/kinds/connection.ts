// One connection of a running command, or one request where rules tell requests apart.
// `network/connection-gate.ts` admits each twice: by its name before that is looked up, and then by its addresses.
import { showDestination } from '../../egress/destination';
import type { Attempt } from '../../egress/gatekeeper';
import type { Verdict } from '../../judge/judge';
import { grantScopesOf } from '../ask';
import type { Judged, Kind } from '../kind';
import type { ConnectionQuestions, Topic } from '../network/questions';
import { type ConnectionVerdicts, describeRequest, ruleOf } from '../network/verdicts';
import { explain } from '../ruling';

export interface Connection {
  attempt: Attempt;
  /** The addresses that its name led to. It is null while only the name is judged, which counts against no limit. */
  resolved: string[] | null;
  /** The `ask` rules that a person has approved for it, each as `ruleOf` names it. */
  approvedRules: ReadonlySet<string>;
  verdicts: ConnectionVerdicts;
  questions: ConnectionQuestions;
}

export interface ConnectionPermission extends Pick<Connection, 'approvedRules'> {
  /** What the policy says, which is `ask` for a connection that a person approved. */
  byPolicy: Verdict;
  /** The addresses that may be dialled. */
  addresses: string[];
}

type JudgedConnection = Judged & Omit<ConnectionPermission, 'approvedRules'>;

function topicOf({ attempt, verdicts }: Connection): Topic {
  const isOneRequest = attempt.request !== null && verdicts.inspects(attempt);
  const target = isOneRequest ? describeRequest(attempt) : showDestination(attempt.destination);
  return { target, coversLaterConnections: !isOneRequest };
}

export const connectionKind: Kind<Connection, ConnectionPermission, JudgedConnection> = {
  isPartOfCall: true,

  judge(judging, { attempt, resolved, approvedRules, verdicts }) {
    if (judging.inReview) verdicts.refresh();
    const { verdict: byPolicy, addresses } = verdicts.of(attempt, resolved ?? []);
    if (resolved) judging.tally(byPolicy);
    const found = { byPolicy, addresses };
    if (judging.call.session.ended.aborted)
      return { ...found, verdict: { ...byPolicy, effect: 'deny' }, denial: 'its session has ended.' };
    const isApproved = byPolicy.effect === 'ask' && approvedRules.has(ruleOf(byPolicy));
    const verdict: Verdict = isApproved ? { ...byPolicy, effect: 'allow' } : byPolicy;
    return {
      ...found,
      verdict,
      denial: verdict.effect === 'deny' ? explain(verdict).replace(/\.?$/, '.') : undefined,
    };
  },

  show({ input, judged: { verdict } }) {
    const { target, coversLaterConnections } = topicOf(input);
    const reach = coversLaterConnections ? " A yes covers this command's other connections there." : '';
    return {
      action: 'net',
      target,
      decision: verdict,
      scopes: grantScopesOf([verdict]),
      undo: `What is sent cannot be taken back.${reach}`,
    };
  },

  shareReview: ({ input, judged }, open) =>
    input.questions.ask(topicOf(input), judged.verdict, open, input.attempt.departure()),

  amend({ input, judged }) {
    const { verdicts, attempt, resolved, approvedRules } = input;
    verdicts.refresh();
    // Where a grant or a rule allows it now, that alone must keep it open, so that revoking it closes the connection.
    if (verdicts.of(attempt, resolved ?? []).verdict.effect !== 'ask') return input;
    return { ...input, approvedRules: new Set([...approvedRules, ruleOf(judged.verdict)]) };
  },

  permit: ({ input: { approvedRules }, judged: { byPolicy, addresses } }) => ({
    byPolicy,
    addresses,
    approvedRules,
  }),
};
