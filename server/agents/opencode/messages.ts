import * as z from 'zod';
import type { PlugInCall } from '../common/plug-in/messages';
import { absolutePath, parseMessage } from '../common/tool-call';

const effect = z.enum(['allow', 'ask', 'deny']);

/** What the plug-in reads from the running OpenCode for each call. */
const facts = z.object({
  /** The root of the repository. */
  worktree: absolutePath,
  /** The names of its MCP servers. */
  servers: z.array(z.string()),
  /** The shell that the user has chosen, if any. */
  shell: z.string().default(''),
  hasFormatters: z.boolean(),
  /** The user's `permission.bash`, and then that of the agent which makes the call. */
  commandRules: z.array(z.union([effect, z.record(z.string(), effect)])),
});
export type Facts = z.output<typeof facts>;

export const factsOf = (call: PlugInCall): Facts => parseMessage(facts, call.facts);
