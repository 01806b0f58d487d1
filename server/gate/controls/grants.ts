// A grant is a person's approval in advance. It belongs to one session, or to a repository: that is a grant for
// always, or the lunch switch. Each is recorded before it takes effect.
import { askerWithoutSession, Judge } from '../../judge/judge';
import { patternProblem } from '../../policy/matching/patterns';
import type { GrantScope } from '../../protocol/decision';
import type { Grant } from '../../protocol/grants';
import type { TraceEvent } from '../../protocol/trace';
import { tryLstat } from '../../sandbox/files';
import type { Session } from '../../sessions/session';
import { userName } from '../../sessions/sessions';
import { fromNow } from '../../sessions/state';
import { Refusal } from '../../support/errors';
import { newId } from '../../support/ids';
import { isWithin } from '../../support/paths';
import type { Workspace } from '../../workspace/workspace';
import { explain } from '../ruling';
import { policyCommand } from '../withheld/remedies';
import { announce } from './announce';
import type { Services } from '../services';

type WantedGrant = Omit<Grant, 'id' | 'session' | 'approver'>;

function checkGrantable({ action, pattern }: GrantScope): void {
  const problem = patternProblem(action, pattern);
  if (problem) throw new Refusal(`${pattern} cannot be granted: ${problem}`);
}

/** Refuses a grant that a rule would overrule wherever it applied, so that nobody takes it to be in force. */
export function checkTakesEffect(
  { policies, folders }: Services,
  workspace: Workspace,
  scope: GrantScope,
): void {
  checkGrantable(scope);
  const { action, pattern } = scope;
  // Only a pattern without wildcards can be judged as one access.
  if (/[*?{\\]/.test(pattern)) return;
  const { policy } = policies.get(workspace);
  const judge = new Judge({ policy, workspace, folders, asker: askerWithoutSession({ level: 'staged' }) });
  const verdict = judge.access({ action, target: pattern, cwd: workspace.root });
  const isFinal = verdict.effect === 'deny' || (verdict.effect === 'ask' && verdict.risk === 'critical');
  if (!isFinal || verdict.grantable) return;
  const rule = policy.allRules.find(({ name, source }) => name === verdict.rule && source === verdict.source);
  // A condition may cease to hold, and an exception may lie within what is granted.
  const isFile = verdict.resolved !== null && !tryLstat(verdict.resolved)?.isDirectory();
  if (!rule || rule.when || (rule.except && rule.origin === 'file' && !isFile)) return;
  const isExceptable =
    action === 'read' && rule.origin === 'preset' && isWithin(workspace.root, verdict.resolved ?? '');
  const command = isExceptable && policyCommand('file', verdict.resolved ?? pattern);
  const remedy = command ? ` ${command} adds an exception.` : '';
  throw new Refusal(
    `this grant would have no effect, because a rule outranks it: ${explain(verdict)}.${remedy}`,
  );
}

/** Refuses grants that cannot be stored for always. */
export async function checkGrantableAlways(
  { repositoryGrants: standing, traces }: Services,
  workspace: Workspace,
  scopes: GrantScope[],
): Promise<void> {
  scopes.forEach(checkGrantable);
  standing.checkRoom(workspace, scopes.length);
  for (const { pattern } of scopes) {
    const redacted = await traces.redactor(workspace.root).text(pattern);
    if (redacted !== pattern) throw new Refusal(`${redacted} cannot be granted always: it holds a secret`);
  }
}

function grantEvent({ id, action, pattern, approver, reason, expires }: Grant): TraceEvent {
  return { type: 'grant', grant: id, action, pattern, approver, reason, expires };
}

export async function grant(services: Services, session: Session, wanted: WantedGrant): Promise<Grant> {
  checkGrantable(wanted);
  const made = { id: newId('grant'), session: session.id, approver: session.state.identity.user, ...wanted };
  await services.traces.append(session.workspace.root, session.id, grantEvent(made));
  session.grant(made);
  services.expiries.expect(made.expires);
  services.grantsChanged(session);
  return made;
}

function sessionsSharingGrants(
  { sessions, repositoryGrants: standing }: Services,
  workspace: Workspace,
): Session[] {
  return sessions.all.filter((session) => standing.areShared(session.workspace, workspace));
}

function repositoryGrantsChanged(services: Services, workspace: Workspace): void {
  for (const session of sessionsSharingGrants(services, workspace)) services.grantsChanged(session);
  services.statusChanged();
}

async function grantToRepository(
  services: Services,
  workspace: Workspace,
  wanted: Omit<WantedGrant, 'holder'>,
): Promise<Grant> {
  await checkGrantableAlways(services, workspace, [wanted]);
  const reason = await services.traces.redactor(workspace.root).text(wanted.reason);
  const made = { id: newId('grant'), session: null, holder: null, approver: userName(), ...wanted, reason };
  await announce(services, workspace, sessionsSharingGrants(services, workspace), grantEvent(made));
  // A second one of its kind would live on when the person revokes the first.
  const earlier = services.repositoryGrants
    .list(workspace)
    .find((one) => one.lunch === made.lunch && one.action === made.action && one.pattern === made.pattern);
  services.repositoryGrants.add(workspace, made);
  services.expiries.expect(made.expires);
  if (earlier) await revoke(services, earlier.id);
  else repositoryGrantsChanged(services, workspace);
  return made;
}

export function grantAlways(
  services: Services,
  workspace: Workspace,
  wanted: GrantScope & { reason: string },
): Promise<Grant> {
  return grantToRepository(services, workspace, { ...wanted, expires: null });
}

export function startLunch(
  services: Services,
  workspace: Workspace,
  lasts: number,
  why?: string,
): Promise<Grant> {
  const reason = why ? `lunch switch: ${why}` : 'lunch switch';
  const expires = fromNow(lasts);
  return grantToRepository(services, workspace, {
    action: 'write',
    pattern: '.',
    reason,
    expires,
    lunch: true,
  });
}

/** Ends the lunch switch in every repository. */
export async function endEveryLunch(services: Services): Promise<void> {
  const lunches = services.repositoryGrants
    .everywhere()
    .flatMap(({ grants }) => grants.filter(({ lunch }) => lunch));
  await Promise.all(lunches.map(({ id }) => revoke(services, id)));
}

/** A revocation takes effect before it is recorded, so that a full disk cannot keep a grant alive. */
export async function revoke(services: Services, id: string): Promise<void> {
  const eventFor = (grants: Grant[]): TraceEvent => {
    const { action, pattern } = grants.find((one) => one.id === id) ?? {};
    return { type: 'revoke', grant: id, user: userName(), action, pattern };
  };
  const session = services.sessions.all.find(({ grants }) => grants.some((one) => one.id === id));
  if (session) {
    const event = eventFor(session.grants);
    session.revoke(id);
    services.grantsChanged(session);
    return services.traces.append(session.workspace.root, session.id, event);
  }
  const held = services.repositoryGrants
    .everywhere()
    .find(({ grants }) => grants.some((one) => one.id === id));
  if (!held) throw new Refusal(`there is no grant ${id} in force`);
  const { workspace } = held;
  const event = eventFor(held.grants);
  try {
    services.repositoryGrants.remove(workspace, id);
  } finally {
    repositoryGrantsChanged(services, workspace);
  }
  await announce(services, workspace, sessionsSharingGrants(services, workspace), event);
}
