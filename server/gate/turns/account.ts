import type { TurnAccount } from '../../protocol/reviews';
import type { CallDetails, SessionIdentity } from '../../protocol/trace';
import { oneLine } from '../../support/text';
import { hostOf, type Touch, touchesOf } from '../../protocol/words/targets';
import type { Services } from '../services';
import { mayHideFailure } from '../../protocol/words/status-words';

const MAX_SHOWN_COMMANDS = 30;

const wentAhead = ({ outcome }: Touch): boolean => outcome === 'executed' || outcome === 'modified';

/** Reads from the trace what some sessions have done since a time. `files` are the changed files, as people see them. */
export function readAccount(
  { traces }: Pick<Services, 'traces'>,
  sessions: SessionIdentity[],
  since: string,
  files: Set<string>,
): Pick<TurnAccount, 'commands' | 'earlierCommands' | 'ranAfterLastEdit'> & { hosts: string[] } {
  const calls: CallDetails[] = sessions.flatMap(({ workspace, session }) => {
    const known = traces.has(workspace, session) ? traces.calls(workspace, session) : [];
    return known.filter(({ time }) => time >= since).map(({ id }) => traces.call(workspace, session, id));
  });
  const isEdit = (touch: Touch): boolean =>
    ['write', 'delete'].includes(touch.action) && files.has(touch.target) && wentAhead(touch);
  const lastEdit = calls.findLastIndex((call) => touchesOf(call).some(isEdit));
  const commands = calls.flatMap(({ action, target, status }, index) =>
    action === 'run' && status !== null
      ? {
          text: oneLine(target, 300),
          status,
          mayHideFailure: mayHideFailure(target),
          isAfterLastEdit: index > lastEdit,
          madeLastEdit: index === lastEdit,
        }
      : [],
  );
  const hosts = calls.flatMap((call) =>
    touchesOf(call)
      .filter(wentAhead)
      .flatMap((touch) => hostOf(touch) ?? []),
  );
  return {
    commands: commands.slice(-MAX_SHOWN_COMMANDS),
    earlierCommands: Math.max(commands.length - MAX_SHOWN_COMMANDS, 0),
    ranAfterLastEdit: commands.some(({ isAfterLastEdit }) => isAfterLastEdit),
    hosts: [...new Set(hosts)],
  };
}
