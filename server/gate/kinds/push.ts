// A push, as the sandbox's git really sent it. Each ref is judged as the plain `git push` command that would do just
// that, so the rules and grants for commands hold whichever script or alias started it.
import type { WrittenPush } from '../../judge/git-push';
import type { CommandVerdict, Verdict } from '../../judge/judge';
import { strictest } from '../../policy/decide';
import { Proposal } from '../../review/proposal';
import type { ChangeSet } from '../../workspace/files/change-set';
import { grantScopesOf } from '../ask';
import { accessOf } from '../changes/change-access';
import { atLeastAsk, type Judging } from '../judging';
import type { Judged, Kind } from '../kind';

export interface Push {
  /** One command for all of it, and one for each ref. */
  summary: string;
  commands: string[];
  /** What the person must know, a sentence each. */
  facts: string[];
  remote: string;
  refs: string[];
  isDestructive: boolean;
  /** What it holds that is not in the user's files. */
  unreviewed: ChangeSet;
  /** Set where it holds more of that than a review shows. The rest is not judged, so no grant may cover it. */
  hasMoreUnreviewed?: boolean;
  /** The verdict on the command that it comes from. */
  command: Pick<CommandVerdict, 'pushes' | 'limitKeys'>;
}

interface JudgedPush extends Judged {
  parts: Verdict[];
}

/** Another part of the command, or a hook, may have made a push that these words do not ask for. */
function fits({ remote, refs, isDestructive }: WrittenPush, push: Push): boolean {
  const isNamed = (ref: string): boolean =>
    refs?.some((name) => [name, `refs/heads/${name}`, `refs/tags/${name}`].includes(ref)) ?? true;
  return (
    (remote ?? push.remote) === push.remote &&
    push.refs.every(isNamed) &&
    (isDestructive || !push.isDestructive)
  );
}

/** Whether a person has answered for a push as it was written, by a grant or before the command started. */
function isAnswered(written: WrittenPush, push: Push, { call }: Judging): boolean {
  const { verdict } = written;
  const isGranted = call.grants.some(({ id }) => id === verdict.rule);
  const wasAsked = verdict.effect === 'ask' && (!verdict.asksAtPush || call.request.asksBeforePush === true);
  return (isGranted || wasAsked) && fits(written, push);
}

function judgePush(judging: Judging, push: Push): JudgedPush {
  const { call } = judging;
  const { limitKeys: counted, pushes } = push.command;
  // The command has been counted against these limits already.
  const judge = call.judge([], new Map(counted.map((key) => [key, -1])));
  const parts = push.commands.flatMap((text) => judge.command(text, call.root));
  const limitKeys = [...new Set(parts.flatMap((part) => part.limitKeys))].filter(
    (key) => !counted.includes(key),
  );
  const labels = parts.flatMap((part) => part.labels);
  let verdict: Verdict = judging.tally({ ...strictest(parts), target: push.summary, limitKeys, labels });
  if (verdict.effect === 'ask' && pushes.some((written) => isAnswered(written, push, judging))) {
    verdict = { ...verdict, effect: 'allow', reason: 'A person allowed the command that makes this push.' };
    // They typed it themselves, and nobody is there to be asked again.
    if (call.request.asksBeforePush) return { verdict, parts };
  }
  const needsReview =
    push.hasMoreUnreviewed === true ||
    push.unreviewed.some((change) => judge.access(accessOf(change)).effect !== 'allow');
  const reason = 'This push holds content that nobody has reviewed.';
  return { verdict: needsReview ? atLeastAsk(verdict, reason) : verdict, parts };
}

/** `wasShown`: a person has seen and approved its unreviewed content. */
export const pushKind: Kind<Push, { wasShown: boolean }, JudgedPush> = {
  judge: judgePush,

  show: ({ call, input: { summary, facts, unreviewed }, judged: { verdict, parts } }) => ({
    action: 'run',
    target: summary,
    decision: verdict,
    scopes: grantScopesOf(parts),
    warnings: facts,
    // It is only shown: nothing of it lands here, or can be left out.
    proposal:
      unreviewed.length > 0 ? new Proposal(call.root, unreviewed, { whole: true, landed: true }) : undefined,
    undo: 'What is pushed cannot be taken back.',
  }),

  amend: ({ input }) => input,

  permit: (_current, approval) => ({ wasShown: approval?.byPerson === true }),
};
