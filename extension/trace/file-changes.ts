import { isReview, type TracedAccess, type TracedCall } from '../../server/protocol/trace';
import { wroteToDraft } from '../../server/trace-view/account';

export function fileChanges(call: TracedCall): Pick<TracedAccess, 'outcome'>[] {
  return (isReview(call) ? call.accesses : [call, ...call.accesses]).filter(
    ({ action }) => action === 'write' || action === 'delete',
  );
}

export function canBeUndone(call: TracedCall): boolean {
  return (
    !call.undone &&
    // What went to a draft is undone with the review that landed it.
    !wroteToDraft(call) &&
    call.result !== 'unjudged' &&
    fileChanges(call).some(({ outcome }) => outcome === 'executed' || outcome === 'modified')
  );
}
