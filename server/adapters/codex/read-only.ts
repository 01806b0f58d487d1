import type { Call } from '../../gate/call';
import { atLeastAsk } from '../../gate/change-access';

export const ASKS_FIRST = 'Codex is set to change nothing without asking.';

/** Has every change that this call makes from now on reviewed, even one that the policy allows. */
export function askBeforeChanges(call: Call): void {
  const newJudge = call.judge.bind(call);
  call.judge = (moreGrants) => {
    const judge = newJudge(moreGrants);
    const byPolicy = judge.access.bind(judge);
    judge.access = (wanted) =>
      wanted.action === 'write' || wanted.action === 'delete'
        ? atLeastAsk(byPolicy(wanted), ASKS_FIRST)
        : byPolicy(wanted);
    return judge;
  };
}
