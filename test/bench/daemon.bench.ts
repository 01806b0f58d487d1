import { readFileSync } from 'node:fs';
import { Agent, request } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { hookMessage, useGovernedWorld } from '../support/hooks';
import { expectRatio, residentMiB } from './measure';

/** Milliseconds that its main thread has run. */
const ranFor = (pid) => Number.parseInt(readFileSync(`/proc/${pid}/schedstat`, 'utf8'), 10) / 1e6;

test('the daemon after 100,000 calls', async () => {
  const world = await useGovernedWorld({ 'a.txt': '' });
  const [{ pid }] = await world.airlockJson(['daemon', 'start']);
  const idle = world.start(process.execPath, ['-e', 'process.stdin.resume()'], { input: null }).child;
  const options = {
    socketPath: join(world.airlockHome, 'run', 'daemon.sock'),
    path: '/hook/claude-code/PreToolUse',
    method: 'POST',
    agent: new Agent({ keepAlive: true }),
  };
  const read = (session_id, file) =>
    new Promise((resolve, reject) => {
      const message = hookMessage(world, 'Read', { file_path: world.path(`src/${file}.ts`) }, { session_id });
      request(options, (response) => resolve(text(response)))
        .on('error', reject)
        .end(JSON.stringify(message));
    });
  await Promise.all(
    Array.from({ length: 10 }, async (_, agent) => {
      for (let call = 0; call < 10_000; call++)
        expect(await read(`agent-${agent}`, call)).toContain('"allow"');
    }),
  );
  options.agent.destroy();
  const memory = { ours: residentMiB(pid), theirs: residentMiB(idle.pid) };
  expectRatio('Memory right after 100,000 calls, against an idle Node', {
    ...memory,
    unit: 'MiB',
    atMost: 3,
  });

  // V8 collects its garbage for a while after the work ends.
  await delay(60_000);
  const before = ranFor(pid);
  await delay(30_000);
  expectRatio('Processor time while idle, against the time that passed', {
    ours: ranFor(pid) - before,
    theirs: 30_000,
    atMost: 0.001,
  });
});
