import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { onTestFinished } from 'vitest';
import { Conversation } from './agents/conversation';
import { useHookedWorld } from './agents/hook-lines';
import { handsOf, puppetWords } from './agents/puppet';
import { shellIn } from './workspace/git-world';
import { airlockBin } from './world';

/** The same world, in which whatever a driver starts is started in a draft. */
export const inDraft = (world, ...flags) => ({
  ...world,
  start: (program, args, options) =>
    world.start(process.execPath, [airlockBin, 'start', ...flags, '--', program, ...args], options),
});

export const draftsOf = (world) => world.airlockJson(['draft', 'list']);

/** A review's or a draft's files, each as `KIND PATH`. */
export const filesOf = ({ files }) => files.map(({ kind, path }) => `${kind} ${path}`).sort();

/** A repository with one commit, in which Claude Code's hooks are installed. */
export async function useCommittedWorld(files, rules = [], defaults = {}) {
  const world = await useHookedWorld(['claude-code'], files, rules, defaults);
  shellIn(world)('git config --global maintenance.auto false; git add -A; git commit -qm Start');
  return { ...world, sh: shellIn(world) };
}

async function converse(world, hands, prompt) {
  const settings = JSON.parse(world.read('~/.claude/settings.json'));
  const conversation = new Conversation(hands, settings, world.home, world.workspace, randomUUID());
  await conversation.begin(prompt);
  return {
    conversation,
    /** Runs a script as the agent's own process would, or one of its hooks. */
    own: (script) => hands.run('sh', ['-c', script], { cwd: world.workspace }),
    run: (command) => conversation.take('Bash', { command }),
    write: (path, content) => conversation.take('Write', { file_path: world.path(path), content }),
    prompt: (text) => conversation.send('UserPromptSubmit', { prompt: text }),
    stop: async () => (await conversation.send('Stop', { last_assistant_message: 'Done.' })).told,
  };
}

/** A stand-in for Claude Code, started through `words` or by itself. `leave` ends it, and gives what was printed. */
export async function startStandIn(world, words = [], prompt = 'Do the task') {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const [program, ...args] = [...words, ...puppetWords(process.execPath, server.address().port)];
  const { child, done } = world.start(program, args);
  const first = await Promise.race([once(server, 'connection'), done]).finally(() => server.close());
  if (!Array.isArray(first)) throw new Error(`It did not start: ${first.stderr}`);
  const [socket] = first;
  const leave = () => (socket.destroy(), done);
  onTestFinished(leave);
  return { ...(await converse(world, handsOf(socket), prompt)), child, leave };
}

export const startDrafting = (world, flags = [], prompt?) =>
  startStandIn(
    world,
    [process.execPath, airlockBin, 'start', '--agent', 'claude-code', ...flags, '--'],
    prompt,
  );
