import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { hookLine, hookMessage } from '../support/hooks';
import { needs, projectRoot, requires } from '../support/machine';
import { networkNeeds, reach, useNetworkWorld } from '../support/network-world';
import { expectRatio, median, timeInTurns } from './measure';

const MEGABYTE = 2 ** 20;
const ROUNDS = 3;
const node22 = join(projectRoot, '.cache/code-server/bin/node');

/** Sends as many megabytes as the client's first line asks for. */
const SERVER = `
const block = Buffer.alloc(${MEGABYTE});
const server = require('node:net').createServer((socket) => socket.on('error', () => {}).once('data', (line) => {
  let left = Number(line);
  const send = () => { while (left-- > 0) if (!socket.write(block)) return; socket.end('.'); };
  socket.on('drain', send);
  send();
})).listen(0, '127.0.0.1', () => console.log(server.address().port));`;

const PEER_SETTINGS = {
  network: { allowedDomains: ['127.0.0.1'], deniedDomains: [] },
  filesystem: { denyRead: [], allowWrite: [], denyWrite: [] },
};

/** Makes tunnels through HTTPS_PROXY, some at a time, and prints the seconds that they took. */
const CLIENT = `
const [slack, port, tunnels, atOnce, megabytes] = process.argv.slice(1).map(Number);
const proxy = new URL(process.env.HTTPS_PROXY);
const buffer = Buffer.alloc(${MEGABYTE});
const one = (megabytes) => new Promise((resolve, reject) => {
  let received = -1;
  const callback = (length) => {
    if (received >= 0) return void (received += length);
    received = 0;
    socket.write(megabytes + '\\n');
  };
  const socket = require('node:net').connect({ host: proxy.hostname, port: proxy.port, noDelay: true, onread: { buffer, callback } });
  socket.on('error', reject).on('close', () => (Math.abs(megabytes * ${MEGABYTE} + 1 - received) <= slack ? resolve() : reject(new Error('got ' + received))));
  socket.write('CONNECT 127.0.0.1:' + port + ' HTTP/1.1\\r\\nHost: 127.0.0.1:' + port + '\\r\\nProxy-Authorization: Basic ' + btoa(decodeURIComponent(proxy.username) + ':' + proxy.password) + '\\r\\n\\r\\n');
});
let left = tunnels;
one(0).then(async () => {
  const start = performance.now();
  await Promise.all(Array.from({ length: atOnce }, async () => { while (left-- > 0) await one(megabytes); }));
  console.log((performance.now() - start) / 1000);
});`;

async function setUp() {
  const world = await useNetworkWorld({}, { files: { 'a.txt': '' } });
  async function serve(node, script) {
    const { output } = world.start(node, ['-e', script], { cwd: projectRoot, env: { TMPDIR: world.base } });
    await expect.poll(() => output.stdout || output.stderr).toMatch(/\d\n$/);
    return output.stdout.trim();
  }
  const port = await serve(process.execPath, SERVER);
  const node = { name: 'node', effect: 'allow', read: dirname(dirname(process.execPath)) };
  world.setPolicy({ rules: [reach('allow', `127.0.0.1:${port}`), node] });
  world.write({ '../peer.json': JSON.stringify(PEER_SETTINGS) });
  const wrapper = [
    join(projectRoot, 'node_modules/@anthropic-ai/sandbox-runtime/dist/cli.js'),
    '--settings',
    world.path('../peer.json'),
    '--',
  ];
  const secondsOf = ({ stdout, stderr }) => {
    expect(Number(stdout), stderr).toBeGreaterThan(0);
    return Number(stdout);
  };
  // The peer now and then drops the last bytes of a tunnel. Airlock may lose none.
  const client = (work, slack = MEGABYTE) => ['-e', CLIENT, String(slack), port, ...work.map(String)];
  return {
    world,
    ours: (...work) => world.airlock(['run', '--', process.execPath, ...client(work, 0)]).then(secondsOf),
    sandboxed: (...work) =>
      world.start(node22, [...wrapper, process.execPath, ...client(work)]).done.then(secondsOf),
  };
}

describe('the proxy', () => {
  requires(...networkNeeds(), needs.file(node22), needs.program('socat'), needs.program('rg'));

  test.each([
    ['Tunnel throughput', 'MB/s', 1024, [1, 1, 1024]],
    ['Connections', 'a second', 1500, [1500, 8, 0]],
  ])('%s', async (name, unit, amount, work) => {
    const { ours, sandboxed: peer } = await setUp();
    const sides = [ours, peer];
    const seconds = sides.map(() => []);
    for (let round = 0; round <= ROUNDS; round++) {
      for (const [index, side] of sides.entries()) seconds[index].push(await side(...work));
    }
    const [rate, sandboxed] = seconds.map((times) => amount / median(times.slice(1)));
    const goal = { ours: rate, unit, atLeast: 1.2 };
    expectRatio(`${name} / sandbox-runtime's proxy, from its sandbox`, { ...goal, theirs: sandboxed });
  });

  test('during a large download', async () => {
    const { world, ours } = await setUp();
    await world.airlock(['init', '--yes', '--agent', 'claude-code']);
    const [{ pid }] = await world.airlockJson(['daemon', 'start']);
    const memory = () => Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1024;
    const line = hookLine(world);
    const hook = () => {
      const input = JSON.stringify(hookMessage(world, 'Read', { file_path: world.path('a.txt') }));
      expect(
        spawnSync('/bin/sh', ['-c', line], { env: world.env, input, encoding: 'utf8' }).stdout,
      ).toContain('"allow"');
    };
    await ours(1, 1, 16);
    const before = memory();
    let peak = before;
    const sampling = setInterval(() => (peak = Math.max(peak, memory())), 10);
    await ours(1, 1, 2048);
    clearInterval(sampling);
    expectRatio("The daemon's memory over 2 GB / before", {
      ours: peak,
      theirs: before,
      unit: 'MB',
      atMost: 1.1,
    });

    const [idle] = await timeInTurns([hook], { rounds: 60, warmUp: 20 });
    const bytesRead = () => Number(/rchar: (\d+)/.exec(readFileSync(`/proc/${pid}/io`, 'utf8'))[1]);
    const start = bytesRead();
    let isOver = false;
    // This one is too large to finish, and goes with the daemon.
    ours(1, 1, 1_000_000).catch(() => (isOver = true));
    await expect.poll(bytesRead).toBeGreaterThan(start + 64 * MEGABYTE);
    const [busy] = await timeInTurns([async () => hook()], { rounds: 60 });
    expect(isOver).toBe(false);
    expectRatio('A hook during a download / idle', { ours: busy, theirs: idle, atMost: 2 });
  });
});
