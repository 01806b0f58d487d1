import { readdirSync, readFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { hookMessage } from './hooks';
import { useReviewer } from './reviewer';
import { airlockBin, useWorld } from './world';

/** Every stored event of one session. */
function eventsOf(world, session) {
  const traces = join(world.airlockHome, 'traces');
  return readdirSync(traces, { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.jsonl'))
    .flatMap((name) => readFileSync(join(traces, name), 'utf8').split('\n').slice(0, -1))
    .map((line) => JSON.parse(line))
    .filter((event) => event.session === session);
}

/** Whether a process of this network namespace's test has `word` among its arguments. */
export const isRunning = (word) =>
  readdirSync('/proc').some((pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, 'utf8').split('\0').join(' ').trim() === word;
    } catch {
      return false;
    }
  });

/** A world under the user's own policy, which needs no trust, with a reviewer and short ways to its sessions. */
export async function useSessions(policy = {}, files = {}) {
  const world = useWorld(files);
  const setPolicy = (parts) => {
    const defaults = { read: 'allow', write: 'allow', run: 'allow', tool: 'allow', delegate: 'allow' };
    const all = { version: 1, ...parts, defaults: { ...defaults, ...parts.defaults } };
    world.write({ [join(world.airlockHome, 'policy.yaml')]: JSON.stringify(all) });
  };
  setPolicy(policy);
  let reviewer = await useReviewer(world);
  const ask = (method, params = {}) => reviewer.client.request(method, params);
  const folder = world.workspace;

  /** Posts a message as the installed hook does, without starting a process. */
  async function send(message, ticket = '') {
    const socketPath = join(world.airlockHome, 'run', 'daemon.sock');
    const options = { socketPath, method: 'POST', path: '/hook/claude-code/', agent: false };
    const response = await new Promise((resolve, reject) => {
      request({ ...options, headers: { 'airlock-ticket': ticket } }, resolve)
        .on('error', reject)
        .end(JSON.stringify(message));
    });
    const reply = JSON.parse((await text(response)).trim() || '{}').hookSpecificOutput ?? {};
    return {
      decision: reply.permissionDecision,
      told: reply.permissionDecisionReason,
      input: reply.updatedInput,
    };
  }

  /** One conversation of an agent. `more` goes into each of its messages. */
  function conversation(session_id, ticket?, more = {}) {
    const tool = (name, input) => send(hookMessage(world, name, input, { session_id, ...more }), ticket);
    const event = (hook_event_name, fields?) =>
      send({ session_id, cwd: folder, hook_event_name, ...fields }, ticket);
    const decisionOf = async (name, input) => (await tool(name, input)).decision;
    return {
      tool,
      event,
      read: (name) => decisionOf('Read', { file_path: world.path(name) }),
      write: (name) => decisionOf('Write', { file_path: world.path(name), content: 'new\n' }),
      delegate: (kind) => decisionOf('Agent', { subagent_type: kind }),
      subagent: (agent_id, agent_type) => conversation(session_id, ticket, { agent_id, agent_type }),
      async bash(command) {
        const { input, told } = await tool('Bash', { command });
        return input
          ? world.start('bash', ['-c', input.command]).done
          : { status: 77, stdout: '', stderr: told };
      },
    };
  }

  const launch = ({ session }, script, options?) =>
    world.start(
      process.execPath,
      [airlockBin, 'run', '--session', session, '--', 'bash', '-c', script],
      options,
    );
  return Object.assign(world, {
    setPolicy,
    ask,
    conversation,
    launch,
    reviewer: () => reviewer,
    run: (session, script, options?) => launch(session, script, options).done,
    open: (params = {}) => ask('session/start', { folder, agent: 'terminal', ...params }),
    list: () => ask('session/list', { folder }),
    calls: ({ session }) => ask('trace/calls', { folder, session }),
    events: ({ session }, type) => eventsOf(world, session).filter((event) => event.type === type),
    async crash() {
      process.kill((await ask('daemon/status')).pid, 'SIGKILL');
      reviewer = await useReviewer(world);
    },
  });
}
