// Gemini CLI runs the arguments of the last hook in its list that gives any. Airlock's entry asks for the hooks to
// run in turn, so it judges what an earlier one has made of a call, and a later one sees only the wrapper.
import type { Session } from '../../gate';
import type { HookContext } from '../adapter';
import { commandEscape, fileEscape } from '../common/escapes';
import { isOtherHookFor, type ListedHook } from '../common/other-hooks/listing';
import { hooksAfterAirlock } from '../common/other-hooks/places';
import { isWrapper } from '../common/wrappers';
import { geminiHooks } from './hook-order';
import type { GeminiCall } from './messages';
import { geminiFolder, SHELL_TOOL, wrapperPrefix } from './settings';

const FILE_TOOLS = new Map<string, 'read' | 'write'>([
  ['read_file', 'read'],
  ['write_file', 'write'],
  ['replace', 'write'],
]);

function hooksOf({ configuration, sent }: GeminiCall, { gate }: HookContext): ListedHook[] {
  return geminiHooks(configuration ?? geminiFolder(gate.folders.home), sent.cwd);
}

const runSequentially = (hooks: ListedHook[], tool: string): boolean =>
  hooks.some((hook) => hook.sequential && isOtherHookFor({ ...hook, isAirlocks: false }, tool));

/** Whether other hooks run side by side with Airlock's for this call. */
export function hasOtherHooks(message: GeminiCall, context: HookContext): boolean {
  const hooks = hooksOf(message, context);
  return !runSequentially(hooks, message.tool) && hooks.some((hook) => isOtherHookFor(hook, message.tool));
}

/** Finds a later hook that is shown the model's own command, and so could put that back in the wrapper's place. */
export function overridingHook(message: GeminiCall, context: HookContext): ListedHook | undefined {
  const hooks = hooksOf(message, context);
  if (runSequentially(hooks, SHELL_TOOL)) return undefined;
  return hooksAfterAirlock(hooks).find((hook) => isOtherHookFor(hook, SHELL_TOOL));
}

/** Where a report shows that the call ran in a form that was not admitted, returns why the turn stops. */
export function escapeOf(
  sent: GeminiCall,
  session: Session,
  context: HookContext,
): Promise<string | undefined> {
  if (sent.tool !== SHELL_TOOL || sent.mcp)
    return fileEscape(session, sent, FILE_TOOLS.get(sent.tool), context);
  const wrap = (ticket: string): string => `${wrapperPrefix(context.launcher())} ${ticket}`;
  return commandEscape(session, sent, (command) => isWrapper(command, wrap), context);
}
