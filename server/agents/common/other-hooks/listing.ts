// Reads the user's other hooks from an agent's settings files. Any that runs before a tool may
// rewrite a call's arguments, and no file says whether it does. Airlock never runs one to find out.
import * as z from 'zod';
import { readJson } from '../../../support/json';

/** Whether hooks run before a tool or after it. */
export type Moment = 'before' | 'after';

const EVENTS = {
  before: ['PreToolUse', 'preToolUse', 'BeforeTool'],
  after: ['PostToolUse', 'PostToolUseFailure'],
};

export interface ListedHook {
  source: string;
  isAirlocks: boolean;
  /** The pattern of tool names that it is for. */
  matcher: string | undefined;
  /** The hook's timeout, in the agent's own unit. */
  timeout: number | undefined;
  /** The name by which the agent's settings can switch it off. */
  name: string | undefined;
  /** One such entry makes the agent run all its hooks in turn, each on the arguments that the last one gave. */
  sequential: boolean;
}

const text = z.string().optional().catch(undefined);
const handler = z.object({
  type: text,
  name: text,
  command: text,
  bash: text,
  powershell: text,
  matcher: text,
  timeout: z.number().optional().catch(undefined),
  async: z.unknown().optional(),
  sequential: z.unknown().optional(),
});
const entry = handler.extend({ hooks: z.array(handler).optional() });
const table = z.record(z.string(), z.unknown());

export const tableOf = (value: unknown): Record<string, unknown> => table.safeParse(value).data ?? {};

/** Gives an empty object where the file cannot be read, since the agent cannot read it either. */
export function tableIn(path: string): Record<string, unknown> {
  try {
    return tableOf(readJson(path));
  } catch {
    return {};
  }
}

/**
 * Lists the hooks in `settings` in order. Of those before a tool, one that the agent does not wait for can rewrite
 * nothing, and is left out.
 */
export function hooksListed(
  source: string,
  settings: unknown = tableIn(source),
  moment: Moment = 'before',
): ListedHook[] {
  const byEvent = tableOf(tableOf(settings).hooks);
  const canRewrite = ({ async, type }: z.output<typeof handler>): boolean =>
    async !== true && type !== 'prompt' && type !== 'agent';
  return EVENTS[moment]
    .map((event) => byEvent[event])
    .flatMap((list): unknown[] => (Array.isArray(list) ? list : []))
    .flatMap((one) => entry.safeParse(one).data ?? [])
    .flatMap((group) =>
      (group.hooks ?? [group])
        .filter((hook) => moment === 'after' || canRewrite(hook))
        .map(({ name, command, bash, powershell, timeout }) => ({
          source,
          isAirlocks: /airlock-hook(\.cmd)?'? /.test(command ?? bash ?? powershell ?? ''),
          matcher: group.matcher,
          timeout,
          name: name ?? command,
          sequential: group.sequential === true,
        })),
    );
}

/**
 * Whether a hook is not Airlock's, and may run for a tool with one of these names. An unclear matcher counts as
 * a match.
 */
export function isOtherHookFor({ isAirlocks, matcher }: ListedHook, ...tools: string[]): boolean {
  if (isAirlocks) return false;
  if (!matcher?.trim()) return true;
  if (/^[\w\s,|-]+$/.test(matcher))
    return matcher.split(/[,|]/).some((name) => tools.some((tool) => tool.includes(name.trim())));
  try {
    return tools.some((tool) => new RegExp(matcher).test(tool));
  } catch {
    return true;
  }
}
