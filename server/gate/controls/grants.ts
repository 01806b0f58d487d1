import { patternProblem } from '../../policy/matching/patterns';
import type { Decision, GrantScope } from '../../protocol/decision';
import type { Grant } from '../../protocol/grants';
import type { TraceEvent } from '../../protocol/trace';
import type { Session } from '../../sessions/session';
import { userName } from '../../sessions/sessions';
import { fromNow } from '../../sessions/state';
import { Refusal } from '../../support/errors';
import { newId } from '../../support/ids';
import type { Workspace } from '../../workspace/workspace';
import { announce } from './announce';
import type { Call } from '../call';
import type { Services } from '../services';

type Terms = Omit<Grant, 'id' | 'session' | 'approver'>;

/** The lunch switch, for a call whose edits are being judged by it. */
const lunching = new WeakMap<Call, Grant>();

/** Whether the call comes from a subagent or a child session, which inherits no grant. */
export function isDelegated({ session, holder }: Call): boolean {
  return holder !== null || session.state.identity.parent !== null;
}

/** The grants that a call may use. */
export function grantsFor(call: Call): Grant[] {
  const { session, services } = call;
  const own = session.grants.filter(({ holder }) => holder === call.holder);
  const standing = isDelegated(call) ? [] : services.standing.usable(session.workspace);
  return own.concat(
    standing.filter(({ lunch }) => !lunch),
    lunching.get(call) ?? [],
  );
}

/**
 * What `judge` says of edits that ask, with the lunch switch as a grant to write in the workspace. It counts
 * as one nowhere else, where it would also open files to reading and lift a default of `deny`.
 */
export function judgeAtLunch(call: Call, lunch: Grant, judge: () => Decision): Decision {
  lunching.set(call, lunch);
  try {
    return judge();
  } finally {
    lunching.delete(call);
  }
}

export function checkScope({ action, pattern }: GrantScope): void {
  const problem = patternProblem(action, pattern);
  if (problem) throw new Refusal(`${pattern} cannot be granted: ${problem}`);
}

/** Refuses what cannot be stored for good. */
export async function checkStanding(
  { standing, traces }: Services,
  workspace: Workspace,
  scopes: GrantScope[],
): Promise<void> {
  scopes.forEach(checkScope);
  standing.checkRoom(workspace, scopes.length);
  for (const { pattern } of scopes) {
    const redacted = await traces.redactor(workspace.root).text(pattern);
    if (redacted !== pattern) throw new Refusal(`${redacted} cannot be granted always: it holds a secret`);
  }
}

function grantEvent({ id, action, pattern, approver, reason, expires }: Grant): TraceEvent {
  return { type: 'grant', grant: id, action, pattern, approver, reason, expires };
}

export async function grant(services: Services, session: Session, wanted: Terms): Promise<Grant> {
  checkScope(wanted);
  const made = { id: newId('grant'), session: session.id, approver: session.state.identity.user, ...wanted };
  await services.traces.append(session.workspace.root, session.id, grantEvent(made));
  session.grant(made);
  services.expiries.expect(made.expires);
  services.grantsChanged(session);
  return made;
}

function sharing({ sessions, standing }: Services, workspace: Workspace): Session[] {
  return sessions.all.filter((session) => standing.areShared(session.workspace, workspace));
}

function standingChanged(services: Services, workspace: Workspace): void {
  for (const session of sharing(services, workspace)) services.grantsChanged(session);
  services.statusChanged();
}

async function stand(services: Services, workspace: Workspace, terms: Omit<Terms, 'holder'>): Promise<Grant> {
  await checkStanding(services, workspace, [terms]);
  const reason = await services.traces.redactor(workspace.root).text(terms.reason);
  const made = { id: newId('grant'), session: null, holder: null, approver: userName(), ...terms, reason };
  await announce(services, workspace, sharing(services, workspace), grantEvent(made));
  // A second one of its kind would live on when the person revokes the first.
  const earlier = services.standing
    .list(workspace)
    .find((one) => one.lunch === made.lunch && one.action === made.action && one.pattern === made.pattern);
  services.standing.add(workspace, made);
  services.expiries.expect(made.expires);
  if (earlier) await revoke(services, earlier.id);
  else standingChanged(services, workspace);
  return made;
}

export function grantAlways(
  services: Services,
  workspace: Workspace,
  wanted: GrantScope & { reason: string },
): Promise<Grant> {
  return stand(services, workspace, { ...wanted, expires: null });
}

export function startLunch(
  services: Services,
  workspace: Workspace,
  lasts: number,
  why?: string,
): Promise<Grant> {
  const reason = why ? `lunch switch: ${why}` : 'lunch switch';
  const expires = fromNow(lasts);
  return stand(services, workspace, { action: 'write', pattern: '.', reason, expires, lunch: true });
}

/** In every repository. */
export async function endEveryLunch(services: Services): Promise<void> {
  const lunches = services.standing.everywhere().flatMap(({ grants }) => grants.filter(({ lunch }) => lunch));
  await Promise.all(lunches.map(({ id }) => revoke(services, id)));
}

/** It takes effect before it is recorded, so that a full disk cannot keep a grant alive. */
export async function revoke(services: Services, id: string): Promise<void> {
  const event = { type: 'revoke', grant: id, user: userName() } as const;
  const session = services.sessions.all.find(({ grants }) => grants.some((one) => one.id === id));
  if (session) {
    session.revoke(id);
    services.grantsChanged(session);
    return services.traces.append(session.workspace.root, session.id, event);
  }
  const workspace = services.standing
    .everywhere()
    .find(({ grants }) => grants.some((one) => one.id === id))?.workspace;
  if (!workspace) throw new Refusal(`there is no grant ${id} in force`);
  try {
    services.standing.remove(workspace, id);
  } finally {
    standingChanged(services, workspace);
  }
  await announce(services, workspace, sharing(services, workspace), event);
}
