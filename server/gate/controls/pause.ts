import { decisionWithoutRule } from '../../policy/decide';
import { plainVerdict } from '../../policy/verdict';
import { type Action, isFileAction } from '../../protocol/decision';
import { PAUSE_RULE } from '../../protocol/scope';
import type { Session } from '../../sessions/session';
import { userName } from '../../sessions/sessions';
import { fromNow } from '../../sessions/state';
import { Refusal } from '../../support/errors';
import { displayPath } from '../../workspace/files/entries';
import { type Workspace, workspaceAt } from '../../workspace/workspace';
import { announce } from './announce';
import type { Call } from '../call';
import { tracedAccess } from '../ruling';
import type { Services } from '../services';

function sessionsIn({ sessions }: Services, { root }: Workspace): Session[] {
  return sessions.all.filter(({ workspace }) => workspace.root === root);
}

/** Starts a pause, and returns the time at which it ends. */
export async function pause(services: Services, workspace: Workspace, lasts: number): Promise<string> {
  const { pauses, folders } = services;
  if (pauses.areForbidden)
    throw new Refusal(
      `Airlock cannot be paused, because this machine has a policy: ${folders.machinePolicy}`,
    );
  const made = { user: userName(), until: fromNow(lasts) };
  await announce(services, workspace, sessionsIn(services, workspace), { type: 'pause', ...made });
  pauses.start(workspace.root, made);
  services.expiries.expect(made.until);
  services.statusChanged();
  return made.until;
}

/** Ends a pause early, and only then records that. Returns false where there was no pause. */
export async function resume(services: Services, workspace: Workspace, user = userName()): Promise<boolean> {
  if (!services.pauses.running(workspace.root)) return false;
  services.pauses.end(workspace.root);
  services.statusChanged();
  await announce(services, workspace, sessionsIn(services, workspace), { type: 'pause', user, until: null });
  return true;
}

export async function resumeAll(services: Services): Promise<void> {
  await Promise.all(services.pauses.everywhere().map(async (root) => resume(services, workspaceAt(root))));
}

/** A machine layer that appears ends a pause for good, even if it goes again. */
export async function endForbiddenPause(services: Services, workspace: Workspace): Promise<void> {
  if (services.pauses.areForbidden) await resume(services, workspace, "this machine's policy");
}

/** While a person has paused Airlock, records the call as unjudged and returns true. `findAims` says what it is aimed at. */
export async function skipIfPaused(
  call: Call,
  findAims: () => { action: Action; target: string }[],
): Promise<boolean> {
  const { services, session } = call;
  if (!services.pauses.running(call.root)) return false;
  await endForbiddenPause(services, session.workspace);
  const paused = services.pauses.inForce(call.root);
  // Whoever froze or scoped a session meant that for this task, and a pause does not take it back.
  if (!paused || call.halt || call.scopes.length > 0) return false;

  const reason = `Not judged: ${paused.user} has paused Airlock until ${new Date(paused.until).toLocaleString('sv')}.`;
  const decision = { ...decisionWithoutRule('allow', reason), rule: PAUSE_RULE };
  const verdicts = findAims().map(({ action, target }) =>
    plainVerdict(action, isFileAction(action) ? displayPath(call.root, target) : target, decision),
  );
  const [own = plainVerdict('tool', call.request.tool, decision)] = verdicts;
  const accesses = verdicts.map((verdict) => tracedAccess(verdict, 'executed'));
  await call.attempt(
    { ...own, host: own.action === 'run' },
    ...(accesses.length > 1 ? [{ type: 'accesses' as const, call: call.id, accesses }] : []),
    call.outcome('executed', reason),
  );
  return true;
}
