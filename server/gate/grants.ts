import { patternProblem } from '../policy/patterns';
import type { GrantScope } from '../protocol/decision';
import type { Grant } from '../protocol/grants';
import type { Session } from '../sessions/session';
import { Refusal } from '../support/errors';
import { newId } from '../support/ids';
import type { Call } from './call';
import type { Services } from './services';

/** The grants that a call may use. */
export function grantsFor({ session, holder }: Call): Grant[] {
  return session.grants.filter((one) => one.holder === holder);
}

export function checkScope({ action, pattern }: GrantScope): void {
  const problem = patternProblem(action, pattern);
  if (problem) throw new Refusal(`${pattern} cannot be granted: ${problem}`);
}

export async function grant(
  services: Services,
  session: Session,
  wanted: Omit<Grant, 'id' | 'session' | 'approver'>,
): Promise<Grant> {
  checkScope(wanted);
  const made = { id: newId('grant'), session: session.id, approver: session.state.identity.user, ...wanted };
  const { id, action, pattern, approver, reason, expires } = made;
  await services.traces.append(session.workspace.root, session.id, {
    type: 'grant',
    grant: id,
    action,
    pattern,
    approver,
    reason,
    expires,
  });
  session.grant(made);
  services.grantsChanged(session);
  return made;
}

/** It takes effect before it is recorded, so that a full disk cannot keep a grant alive. */
export async function revoke(services: Services, id: string): Promise<void> {
  const session = services.sessions.all.find(({ grants }) => grants.some((one) => one.id === id));
  if (!session) throw new Refusal(`there is no grant ${id} in force`);
  session.revoke(id);
  services.grantsChanged(session);
  await services.traces.append(session.workspace.root, session.id, {
    type: 'revoke',
    grant: id,
    user: session.state.identity.user,
  });
}
