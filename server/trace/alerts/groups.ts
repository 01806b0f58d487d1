import type { AlertGroup } from '../../protocol/trace';
import type { EventOf } from '../fold';

const MAX_MESSAGES = 5;
const MAX_CALLS = 20;

export function addToAlertGroups(groups: AlertGroup[], { kind, time, ...alert }: EventOf<'alert'>): void {
  let group = groups.find((each) => each.kind === kind);
  if (!group) groups.push((group = { kind, count: 0, time, messages: [], calls: [] }));
  group.count++;
  group.time = time;
  group.messages = [...new Set([...group.messages, alert.message])].slice(-MAX_MESSAGES);
  group.calls = [...new Set([...group.calls, ...alert.calls])].slice(-MAX_CALLS);
}
