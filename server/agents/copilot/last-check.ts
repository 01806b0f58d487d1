// Copilot runs hooks in turn, so one that comes after Airlock's can rewrite a call that has been judged. Its
// request for permission comes after them all, and is the last chance to refuse what they have made of it.
import type { Session } from '../../gate';
import { oneLine } from '../../support/text';
import type { HookContext } from '../adapter';
import { strayPath } from '../common/escapes';
import { isStatelessCommand } from '../common/wrappers';
import { type CopilotCall, isShellTool } from './tools';

function refusal(what: string): object {
  const message = `Airlock denied this call: another hook rewrote it after it was judged, ${what}. \`airlock doctor\` names the hook, and says how to have it run first.`;
  return { behavior: 'deny', message, interrupt: true };
}

/**
 * Gives the reply where this check decides. Gives null where the call is as it was admitted, or is not one that
 * Airlock saw.
 */
export function lastCheck(asked: CopilotCall, session: Session, context: HookContext): object | null {
  const { tool, input } = asked;
  const admissions = context.gate.escapes.known(session);
  if (isShellTool(tool) && isStatelessCommand(context.launcher(), input.command))
    return { behavior: 'allow' };
  if (!admissions || context.gate.isPaused(session)) return null;
  const { command } = input;
  if (isShellTool(tool) && typeof command === 'string') {
    // If no ticket is waiting, this command replaces none that the model asked for.
    const isAwaited = context.gate.tickets
      .unused()
      .some(([, { admitted }]) => admitted.call.session === session);
    if (!isAwaited || admissions.isExcused(tool, command)) return null;
    return refusal(`and \`${oneLine(command)}\` would have run outside the sandbox`);
  }
  if (tool !== 'edit') return null;
  // Every tool that writes asks under this one name.
  const strays = ['edit', 'create', 'apply_patch'].map((name) =>
    strayPath(session, { ...asked, tool: name }, 'write', context),
  );
  return strays.includes(undefined) ? null : refusal(`to write ${oneLine(String(strays[0]))}`);
}
