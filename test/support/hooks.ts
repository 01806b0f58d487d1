import { expect } from 'vitest';
import { setUp } from './set-up';
import { useWorld } from './world';

export const POLICY = '.airlock/policy.yaml';

/** A world that is set up for Claude Code, with `policy` trusted in place of the starter where one is given. */
export async function useGovernedWorld(files = {}, policy?) {
  const world = useWorld(files);
  await govern(world, policy);
  return world;
}

export async function govern(world, policy?) {
  if (policy) world.write({ [POLICY]: JSON.stringify({ version: 1, ...policy }) });
  setUp(world, ['claude-code']);
}

export function hookLine(world, event = 'PreToolUse') {
  const groups = JSON.parse(world.read('~/.claude/settings.json')).hooks[event];
  return groups.flatMap(({ hooks }) => hooks).find(({ command }) => command.includes('airlock-hook')).command;
}

let uses = 0;

export function hookMessage(world, tool_name, tool_input, more = {}) {
  const common = { session_id: 'conversation', cwd: world.workspace, hook_event_name: 'PreToolUse' };
  return { ...common, tool_name, tool_input, tool_use_id: `use-${uses++}`, ...more };
}

/** Sends a message through the installed hook line. `decision` is what Claude Code would make of the result. */
export async function sendHook(world, message, event = message.hook_event_name) {
  const input = typeof message === 'string' ? message : JSON.stringify(message);
  // A hook that found no daemon listening yet would start a second one.
  if (world.host) await world.host.prepare(world);
  const { status, stdout, stderr } = await world.start('sh', ['-c', hookLine(world, event)], { input }).done;
  if (status === 2) return { decision: 'deny', told: stderr };
  expect(status, stderr).toBe(0);
  const reply = stdout.trim() ? (JSON.parse(stdout).hookSpecificOutput ?? {}) : {};
  const told = reply.permissionDecisionReason ?? reply.additionalContext;
  return { decision: reply.permissionDecision, told, input: reply.updatedInput };
}

export const sendPrompt = (world, prompt, session_id = 'conversation') =>
  sendHook(world, { session_id, cwd: world.workspace, hook_event_name: 'UserPromptSubmit', prompt });

export const callTool = (world, tool, input, more?) => sendHook(world, hookMessage(world, tool, input, more));

export const callWrite = (world, name, content, more?) =>
  callTool(world, 'Write', { file_path: world.path(name), content }, more);

/** Writes a file as Claude Code does, through the installed hooks. It is much quicker than the real agent. */
export async function agentWrite(world, name, content, session_id = 'conversation') {
  const message = hookMessage(world, 'Write', { file_path: world.path(name), content }, { session_id });
  const reply = await sendHook(world, message);
  if (reply.decision === 'deny') return reply;
  const tool_input = reply.input ?? message.tool_input;
  world.write({ [name]: tool_input.content });
  await sendHook(world, { ...message, tool_input, hook_event_name: 'PostToolUse', tool_response: {} });
  return reply;
}
