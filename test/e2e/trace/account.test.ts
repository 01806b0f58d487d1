import { describe, expect, test } from 'vitest';
import { callTool, POLICY, sendHook, useGovernedWorld } from '../../support/hooks';
import { runInThisProcess } from '../../support/in-process';
import { needs, requires } from '../../support/machine';
import { useSite } from '../../support/servers';

runInThisProcess();

const policyWith = (...rules) => ({ extends: 'airlock:recommended', rules });
const lastCall = async (world) => (await world.airlockJson(['trace'])).at(-1);

async function ask(world, method, params = {}) {
  const client = await world.connect();
  return client.request(method, { folder: world.workspace, ...params }).finally(() => client.close());
}

describe('what a real command came to', () => {
  requires(needs.bubblewrap(), needs.program('curl'));

  test('one that fails, and each refusal that the agent is told of, are in the trace', async () => {
    const { port, requests } = await useSite();
    const world = await useGovernedWorld({ '.env': 'KEY=decoy\n', 'load.sh': 'cat .env\n' });
    const run = async (script, env = {}) => {
      await world.airlock(['run', '--', 'sh', '-c', script], { env });
      return lastCall(world);
    };
    expect(await run('exit 3')).toMatchObject({ outcome: 'executed', result: 'failed', status: 3 });
    expect(await run(`curl http://127.0.0.1:${port}`)).toMatchObject({
      result: 'partly-denied',
      accesses: [{ action: 'net', target: `localhost:${port}`, outcome: 'denied' }],
    });
    expect(requests).toEqual([]);
    expect(await run('sh load.sh')).toMatchObject({
      result: 'partly-denied',
      accesses: [{ action: 'read', target: '.env', outcome: 'denied', rule: 'env-files' }],
    });
    expect(await run('echo "$SHOP_TOKEN"', { SHOP_TOKEN: 'decoy-value' })).toMatchObject({
      result: 'partly-denied',
      withheld: ['the variable SHOP_TOKEN'],
    });
    expect(await run('mkfifo pipe')).toMatchObject({
      result: 'partly-denied',
      accesses: [{ target: 'pipe', outcome: 'denied' }],
    });
    expect(await world.airlockJson(['trace', '--outcome', 'failed'])).toHaveLength(1);
    expect((await world.airlock(['trace'])).stdout).toMatch(
      /failed +run +.*exit 3.*\n +It ran, and exited with status 3/,
    );
    expect((await world.airlock(['trace', 'stats'])).stdout).toMatch(/Results +failed 1, partly denied 4\n/);
  });

  test('a closed port is in the trace also where the command hides its failure, and only if it was tried', async () => {
    const { port } = await useSite();
    const world = await useGovernedWorld();
    const resultOf = async (script) => {
      await world.airlock(['run', '--', 'sh', '-c', script]);
      return (await lastCall(world)).result;
    };
    const fetch = `curl -s http://localhost:${port}`;
    expect(await resultOf(`${fetch} || true`)).toBe('partly-denied');
    expect(await resultOf(`echo ${fetch}`)).toBe('executed');
    const serve = `node -e 'http.createServer((_, reply) => reply.end()).listen(${port})'`;
    expect(await resultOf(`${fetch}; ${serve} & until ${fetch}; do sleep 0.1; done; kill $!; wait`)).toBe(
      'executed',
    );
  });

  test('a POST to a host with a rule for GET is refused in the name of that rule', async () => {
    const { port } = await useSite();
    const rule = { name: 'docs', effect: 'allow', net: `localhost:${port}`, methods: ['GET'] };
    const world = await useGovernedWorld({}, policyWith(rule));
    const { stderr } = await world.airlock(['run', '--', 'curl', '-d', 'a', `http://localhost:${port}/a`]);
    const reason = 'Rule `docs` allows only GET here, not POST.';
    expect(stderr).toContain(reason);
    expect(await lastCall(world)).toMatchObject({
      result: 'partly-denied',
      effect: 'deny',
      reason: expect.stringContaining(reason),
    });
  });

  test('a command that is frozen after it reached a host was stopped, and not denied', async () => {
    const { port, requests } = await useSite();
    const rule = { name: 'site', effect: 'allow', net: `localhost:${port}` };
    const world = await useGovernedWorld({}, policyWith(rule));
    const [{ id }] = await world.airlockJson(['session', 'start']);
    const script = `echo a >a.txt; curl -s http://localhost:${port}; sleep 600`;
    const running = world.airlock(['run', '--session', id, '--', 'sh', '-c', script]);
    await expect.poll(() => requests).toHaveLength(1);
    await world.airlock(['session', 'freeze', id]);
    await running;
    expect(await lastCall(world)).toMatchObject({
      result: 'stopped',
      explanation: expect.stringMatching(/^It was stopped part way\. This session is frozen/),
    });
    await world.airlock(['daemon', 'stop']);
    expect(await ask(world, 'trace/sessions')).toMatchObject([{ frozen: true }]);
  });
});

test('calls during a pause have their paths, commands and alerts, and the pause is no session', async () => {
  const world = await useGovernedWorld({ '.env': 'KEY=decoy' });
  await world.airlock(['pause', '--for', '15m']);
  await callTool(world, 'Read', { file_path: world.path('.env') });
  await callTool(world, 'Write', { file_path: world.path('a.txt'), content: 'a' });
  await callTool(world, 'Bash', { command: 'cat deploy.key' });
  await callTool(world, 'WebFetch', { url: 'https://docs.example.com/a' });
  await callTool(world, 'TodoWrite', { todos: [] });
  const calls = await world.airlockJson(['trace', '--result', 'unjudged']);
  expect(calls.map(({ action, target }) => `${action} ${target}`)).toEqual([
    'read .env',
    'write a.txt',
    'run cat deploy.key',
    'net https://docs.example.com/a',
    'tool claude-code/TodoWrite',
  ]);
  expect(await world.airlockJson(['trace', 'stats'])).toMatchObject([
    { sessions: 1, alerts: { credentials: 2, 'new-host': 1 } },
  ]);
  expect(await ask(world, 'trace/sessions')).toMatchObject([
    { act: null },
    { act: expect.stringContaining('paused Airlock until') },
  ]);
});

test('an agent whose session a person ends is refused until the next prompt', async () => {
  const world = await useGovernedWorld({ 'a.txt': '' });
  const read = (more?) => callTool(world, 'Read', { file_path: world.path('a.txt') }, more);
  await read();
  await world.airlock(['session', 'end', (await lastCall(world)).session]);
  expect(await read()).toMatchObject({
    decision: 'deny',
    told: expect.stringContaining('ended this session'),
  });
  expect((await callTool(world, 'Bash', { command: 'make' })).decision).toBe('deny');
  expect(await lastCall(world)).toMatchObject({ action: 'run', target: 'make', result: 'denied' });
  expect((await read({ session_id: 'another' })).decision).toBe('allow');
  const prompt = { session_id: 'conversation', cwd: world.workspace, prompt: 'Go on' };
  await sendHook(world, { ...prompt, hook_event_name: 'UserPromptSubmit' });
  expect((await read()).decision).toBe('allow');
});

test("a rule is found as it was when it decided, and so is a preset's", async () => {
  const policy = (lead, reason) =>
    `\uFEFFversion: 1\r\nextends: [airlock:recommended]\r\nrules:\r\n${lead}  - effect: deny # password: hunter2\r\n    name: notes\r\n    read: notes\r\n    reason: ${reason}\r\n`;
  const world = await useGovernedWorld({ [POLICY]: policy('', 'Old.'), '.env': '', notes: '' });
  const decide = async (name) => {
    await callTool(world, 'Read', { file_path: world.path(name) });
    const { rule, source, session, policy: hash } = await lastCall(world);
    return { rule, source, decided: { session, policy: hash } };
  };
  const shown = async (ref) => {
    const { text, line, isAsDecided } = await ask(world, 'trace/rule', ref);
    return `${isAsDecided} ${text
      .split('\n')
      .slice(line - 1, line + 3)
      .join(' ')}`;
  };
  const [old, preset] = [await decide('notes'), await decide('.env')];
  world.write({ [POLICY]: policy('  - { name: other, effect: deny, read: other }\r\n', 'New.') });
  const fresh = await decide('notes');
  expect(await shown(old)).toMatch(/^true +- effect: deny # password: \[redacted\].*Old\./);
  expect(await shown(fresh)).toMatch(/^true +- effect: deny.*New\./);
  expect(await shown(preset)).toMatch(/^true +- name: env-files/);
  // A trace of an earlier release has no copy.
  expect(await shown({ ...old, decided: { ...old.decided, policy: 'unknown' } })).toMatch(/^false .*New\./);
});
