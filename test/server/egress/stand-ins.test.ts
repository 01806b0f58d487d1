import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer, text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { expect, onTestFinished, test } from 'vitest';
import { Proxy } from '../../../server/egress/proxy';
import { standInScript, standInVariables } from '../../../server/egress/stand-ins/channel';

/** Runs a shell script in a folder that holds `./stand-in`, whose requests go through a real proxy to `serve`. */
async function runWithStandIn(serve, script, input = '') {
  const cwd = realpathSync(mkdtempSync(join(tmpdir(), 'airlock-stand-in-')));
  writeFileSync(join(cwd, 'stand-in'), standInScript('echo'), { mode: 0o755 });
  const proxy = new Proxy({ serveStandIn: serve }, null);
  const server = createServer((socket) => proxy.accept(socket)).listen(0, '127.0.0.1');
  onTestFinished(() => {
    proxy.close();
    server.close();
    rmSync(cwd, { recursive: true });
  });
  await once(server, 'listening');
  const env = { PATH: process.env.PATH, ...standInVariables(server.address().port, 'token') };
  const child = spawn('bash', ['--norc', '-c', script], { cwd, env });
  child.stdin.on('error', () => {}).end(input);
  const [stdout, stderr, [status]] = await Promise.all([
    buffer(child.stdout),
    text(child.stderr),
    once(child, 'close'),
  ]);
  return { cwd, stdout, stderr, status };
}

test('arguments, variables, bytes in both directions and the status pass unchanged', async () => {
  const bytes = randomBytes(1 << 20);
  let asked;
  async function serve(request) {
    asked = request;
    request.stderr.write('aside');
    await pipeline(request.input(), request.stdout, { end: false });
    return 3;
  }
  const ran = await runWithStandIn(serve, `ODD=$'a=b\\nc' ./stand-in '' 'two words' $'é\\n'`, bytes);
  expect(asked).toMatchObject({
    token: 'token',
    broker: 'echo',
    args: ['', 'two words', 'é\n'],
    cwd: ran.cwd,
    env: { ODD: 'a=b\nc' },
  });
  expect([ran.stdout.equals(bytes), ran.stderr, ran.status]).toEqual([true, 'aside', 3]);
});

test('input that the broker does not ask for is left for the next program', async () => {
  const ran = await runWithStandIn(async () => 0, './stand-in && cat', 'for cat');
  expect(ran.stdout.toString()).toBe('for cat');
});

test("a broker's failure is said, and so is a missing variable", async () => {
  const fail = () => Promise.reject(new Error('no such key'));
  expect(await runWithStandIn(fail, './stand-in')).toMatchObject({
    status: 125,
    stderr: 'Airlock: no such key\n',
  });
  expect((await runWithStandIn(fail, 'env -u AIRLOCK_STAND_INS ./stand-in')).stderr).toContain(
    'AIRLOCK_STAND_INS',
  );
});

test('the broker hears when the stand-in is killed', async () => {
  let left;
  async function serve({ stdout, signal }) {
    left = once(signal, 'abort');
    stdout.write('started\n');
    await left;
    return 1;
  }
  await runWithStandIn(serve, 'mkfifo out; ./stand-in >out & read -r _ <out; kill -9 $!');
  await expect(left).resolves.toHaveLength(1);
});
