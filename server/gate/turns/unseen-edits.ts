// Finds the edits that landed with nobody looking, because the policy lets edits land by default. What a rule or a grant
// allows by name is left out: with that, a person has said that they need not see it.
import { displayPath } from '../../workspace/files/entries';
import { NetChanges, type PendingFile } from '../../workspace/net-changes/net-changes';
import type { Services } from '../services';

type Stores = Pick<Services, 'history' | 'traces'>;

/** The paths that one call changed by the policy's default, as the trace spells them. */
function landedByDefault({ traces }: Stores, root: string, session: string, id: string): Set<string> {
  const isKnown = traces.has(root, session) && traces.read(root, session, (index) => index.findCall(id));
  const call = isKnown ? traces.call(root, session, id) : undefined;
  // The review of a command does not show what it will write. That of any other call shows its files.
  if (!call || (call.action !== 'run' && call.approver !== null)) return new Set();
  const isByDefault = ({ action, effect, rule }: (typeof call.accesses)[number] | typeof call): boolean =>
    action !== 'read' && effect === 'allow' && rule === null;
  return new Set([call, ...call.accesses].filter(isByDefault).map(({ target }) => target));
}

/** Gives the files that still hold such edits, and that no person has accepted since. */
export async function findUnseenEdits(
  stores: Stores,
  root: string,
  isWanted: (session: string, path: string) => boolean,
): Promise<PendingFile[]> {
  const byCall = new Map<string, Set<string>>();
  const isUnseen = (session: string, path: string, call: string): boolean => {
    if (!byCall.has(call)) byCall.set(call, landedByDefault(stores, root, session, call));
    return byCall.get(call)?.has(displayPath(root, path)) === true;
  };
  await stores.history.waitForLandings(root);
  return new NetChanges(stores.history, root).pending(
    (session, path, calls) => isWanted(session, path) && calls.some((call) => isUnseen(session, path, call)),
  );
}
