import type { TracedAccess, TracedCall } from '../../server/protocol/trace';

export function fileChanges(call: TracedCall): Pick<TracedAccess, 'outcome'>[] {
  return [call, ...call.accesses].filter(({ action }) => action === 'write' || action === 'delete');
}

export function canBeUndone(call: TracedCall): boolean {
  return (
    !call.undone &&
    call.result !== 'unjudged' &&
    fileChanges(call).some(({ outcome }) => outcome === 'executed' || outcome === 'modified')
  );
}
