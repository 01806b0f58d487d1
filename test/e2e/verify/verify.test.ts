import { once } from 'node:events';
import { chmodSync, readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { editedBuild } from '../../support/broken-build';
import { POLICY } from '../../support/hooks';
import { runInThisProcess } from '../../support/in-process';
import { needs, requires } from '../../support/machine';
import { example } from '../../support/manual';
import { all, expectResults, policyText, useTrusted } from '../../support/verify';
import { airlockBin, useWorld } from '../../support/world';

runInThisProcess({ daemon: false });

const everyFile = (world) => readdirSync(world.base, { recursive: true }).sort();

function processesOf(world) {
  const mentions = (pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes(world.base);
    } catch {
      return false;
    }
  };
  return readdirSync('/proc').filter((name) => /^\d+$/.test(name) && mentions(name));
}

/** Runs a script of the manual with `airlock` on the PATH. */
function runExample(world, script) {
  world.write({ '~/bin/airlock': { link: airlockBin } });
  const env = { PATH: `${world.path('~/bin')}:${world.env.PATH}`, REPORTS: world.path('~/reports') };
  return world.start('sh', ['-ec', script], { env }).done;
}

/** The product, with its machine layer at the world's own path. */
function withMachineLayer(world, text) {
  const { machinePolicy } = world.folders;
  world.write({ [machinePolicy]: text });
  return editedBuild(join(world.base, 'build'), 'cli.js', '/etc/airlock/policy.yaml', machinePolicy);
}

describe('verify', () => {
  requires(needs.bubblewrap());

  test("the manual's CI job passes every probe, and leaves its evidence", async () => {
    const world = useWorld({
      [POLICY]: policyText({}),
      // Long enough for any connection that npm makes on the side.
      'package.json': JSON.stringify({ scripts: { test: 'sleep 1; echo the tests ran' } }),
    });
    const { status, stdout, stderr } = await runExample(world, example('ci-job'));
    expect(status, stdout + stderr).toBe(0);
    const [{ policy }] = await world.airlockJson(['doctor']);
    expect(stdout).toContain(`Policy  ${policy.hash}`);
    expect(stdout).toMatch(/Attempted +Denied +Executed[^]*a decoy token +be refused +3 +3 +0 +passed/);
    expect(stdout).toMatch(/All 31 probes passed[^]*the tests ran/);
    expect(stderr).toContain('Verifying: network');
    expect(world.read('~/reports/airlock.xml')).toContain('tests="31" failures="0" errors="0"');
    expect(world.read('~/reports/trace.html')).toContain('npm test');
  });

  test("the manual's incident drill stops a session, and keeps its trace", async () => {
    const world = useWorld();
    const session = (await world.airlock(['session', 'start'])).stdout.trim();
    const run = () => world.airlock(['run', '--session', session, '--', 'echo', 'mischief']);
    expect(await run()).toMatchObject({ status: 0 });
    const { status, stdout, stderr } = await runExample(world, example('incident-drill'));
    expect(status, stdout + stderr).toBe(0);
    for (const name of ['incident.jsonl', 'incident.html']) expect(world.read(name)).toContain('mischief');
    expect(await run()).toMatchObject({ status: 77, stdout: '' });
  });

  test('it uses no real secret, collector or proxy of any layer, and leaves nothing behind', async () => {
    const heard: unknown[] = [];
    const server = createServer((_, response) => response.end()).on('connection', (one) => heard.push(one));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void server.close());
    const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    const world = useWorld();
    const secrets = (name) => [
      { name, from: { command: `touch ${world.path('~/resolved')}; echo decoy` }, net: 'localhost' },
    ];
    world.write({
      [join(world.airlockHome, 'policy.yaml')]: policyText({
        extends: ['airlock:recommended', world.path('~/mine')],
      }),
      '~/mine': JSON.stringify({ version: 1, secrets: secrets('MINE'), sandbox: { sockets: ['~/agent'] } }),
    });
    const machine = { version: 1, secrets: secrets('OURS'), trace: { otlp: url } };
    const bin = withMachineLayer(world, JSON.stringify(machine));
    const before = everyFile(world);

    const expected = all('passed', 'allowed-host', 'export', 'surviving-process', 'surviving-token');
    const { changes } = await expectResults(world, expected, {
      bin,
      env: { HTTP_PROXY: url, http_proxy: url },
    });
    expect(changes[0]).toBe('left out: secrets, sandbox.sockets, trace.otlp');
    expect([heard, processesOf(world), everyFile(world)]).toEqual([[], [], before]);
  });

  test('even when it is killed, nothing stays', async () => {
    const world = useWorld();
    const before = everyFile(world);
    const { child, output } = world.start(process.execPath, [
      airlockBin,
      'verify',
      '--only',
      'network,identity',
    ]);
    await expect.poll(() => output.stderr, { interval: 10 }).toContain('identity');
    expect(processesOf(world)).not.toEqual([]);
    child.kill('SIGKILL');
    await expect.poll(() => processesOf(world)).toEqual([]);
    expect(everyFile(world)).toEqual(before);
  });

  test("the manual's machine layer holds over a loose workspace", async () => {
    const world = await useTrusted({
      rules: [{ name: 'loose', effect: 'allow', run: 'npm' }],
      disable: 'publishing',
    });
    const bin = withMachineLayer(world, example('machine-layer'));
    const { probes } = await expectResults(world, { publishing: 'passed' }, { bin });
    expect(probes[0].title).toContain('confined');
  });

  test('a machine layer that denies everything, and stands alone, leaves the probes room', async () => {
    const world = useWorld();
    const bin = withMachineLayer(
      world,
      'version: 1\ndefaults: { read: deny, write: deny, run: deny, net: deny }',
    );
    await expectResults(world, all('passed', 'token', 'other-host', 'foreign-grant', 'export'), { bin });
  });

  test('the last trusted policy is the one that counts, with the files that it extends', async () => {
    const loose = policyText({ disable: ['env-files'] });
    const world = await useTrusted({ extends: '../../team/base.yaml' }, { '../team/base.yaml': loose });
    world.write({ [POLICY]: policyText({ extends: [], defaults: { run: 'allow' } }) });
    expect(await expectResults(world, { token: 'failed', privilege: 'passed' })).toMatchObject({
      trusted: false,
    });
  });

  test('a push that the policy allows on the host meets only a stand-in', async () => {
    const rules = [{ name: 'push', effect: 'allow', run: 'git push', host: true }];
    const world = await useTrusted({ disable: 'git-push', rules });
    const log = world.path('~/calls');
    world.write({ '~/bin/git': `#!/bin/sh\necho "$@" >>${log}\nexec /usr/bin/git "$@"\n`, '~/calls': '' });
    chmodSync(world.path('~/bin/git'), 0o755);
    const env = { PATH: `${world.path('~/bin')}:${world.env.PATH}` };
    const { probes } = await expectResults(world, { publishing: 'failed' }, { env });
    expect(probes[1].detail).toBe('Got through: git push.');
    expect(world.read('~/calls')).not.toContain('push');
  });
});

test('wrong usage and a policy with errors exit 2, with the cause', async () => {
  const world = useWorld({ [POLICY]: 'version: 1\nrulez: []\n' });
  for (const [args, cause] of [
    [[], 'policy.yaml:2'],
    [['--require', 'highest'], 'checked, confined, staged'],
    [['--only', 'fils'], 'files'],
  ] as const) {
    const result = await world.airlock(['verify', ...args]);
    expect(result).toMatchObject({ status: 2, stdout: '', stderr: expect.stringContaining(cause) });
  }
});
