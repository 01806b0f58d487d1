import { expect } from 'vitest';
import { POLICY } from '../hooks';
import { useWorld } from '../world';

/** A world with these agents' hooks installed, under the recommended policy and `rules`. */
export async function useHookedWorld(agents, files = {}, rules = [], defaults = {}) {
  const policy = { version: 1, extends: 'airlock:recommended', defaults, rules };
  const world = useWorld({ ...files, [POLICY]: JSON.stringify(policy) });
  const init = await world.airlock(['init', '--yes', ...agents.flatMap((name) => ['--agent', name])]);
  expect(init).toMatchObject({ status: 0 });
  expect(await world.airlock(['policy', 'trust', '--yes'])).toMatchObject({ status: 0 });
  return world;
}

const FILES = {
  copilot: '~/.copilot/hooks/airlock.json',
  codex: '~/.codex/hooks.json',
  gemini: '~/.gemini/settings.json',
  cursor: '~/.cursor/hooks.json',
  'claude-code': '~/.claude/settings.json',
};

function lineOf(world, agent, event) {
  // A plug-in has no lines, and starts the launcher itself.
  if (!FILES[agent]) return `'${world.airlockHome}/bin/airlock-hook' ${agent} ${event}`;
  const [entry] = JSON.parse(world.read(FILES[agent])).hooks[event];
  const { bash, command } = entry.hooks?.[0] ?? entry;
  return bash ?? command;
}

/** Sends a message through the line that is installed for `agent` and `event`. `reply` is what it prints. */
export function startLine(world, agent, event, message, options = {}) {
  const input = typeof message === 'string' ? message : JSON.stringify(message);
  const { child, done } = world.start('sh', ['-c', lineOf(world, agent, event)], { input, ...options });
  return { child, reply: done.then(({ stdout }) => (stdout.trim() ? JSON.parse(stdout) : null)) };
}

export const sendLine = (world, agent, event, message) => startLine(world, agent, event, message).reply;
