import { Call } from '../../gate/call';
import { atLeastAsk } from '../../gate/change-access';
import type { AdmittedCommand } from '../../gate/command';
import type { Judge } from '../../gate/judge';
import type { GrantScope } from '../../protocol/decision';

export const ASKS_FIRST = 'Codex is set to change nothing without asking.';

class AskingCall extends Call {
  override judge(moreGrants?: GrantScope[]): Judge {
    const judge = super.judge(moreGrants);
    const byPolicy = judge.access.bind(judge);
    judge.access = (wanted) =>
      wanted.action === 'write' || wanted.action === 'delete'
        ? atLeastAsk(byPolicy(wanted), ASKS_FIRST)
        : byPolicy(wanted);
    return judge;
  }
}

/** The same command, with every change reviewed, even one that the policy allows. */
export function askingFirst(admitted: AdmittedCommand): AdmittedCommand {
  const { services, session, request, id } = admitted.call;
  return { ...admitted, call: new AskingCall(services, session, request, id) };
}
