import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { buildSync } from 'esbuild';
import { describe, expect, onTestFinished, test } from 'vitest';
import { History } from '../../../server/workspace/history/history';
import { needs, projectRoot, requires } from '../../support/machine';
import { readTree, useTrees } from '../../support/workspace/trees';

const before = { edited: '1', gone: { deep: { a: '1' } }, swapped: '1', link: ['link', 'edited'], mode: 'x' };
const after = {
  edited: '2',
  fresh: { deep: { a: '2' } },
  swapped: { a: '2' },
  link: ['link', 'mode'],
  mode: ['executable', 'x'],
};

/** Lands a change set, and is killed as it is about to make its nth change to the file system. */
const LANDER = `
  const fs = require('node:fs');
  const { state, changes, origin, lives } = JSON.parse(process.argv[2], (_, value) => value?.type === 'Buffer' ? Buffer.from(value) : value);
  let left = lives;
  for (const name of ['renameSync', 'linkSync', 'rmSync', 'unlinkSync', 'rmdirSync', 'symlinkSync', 'mkdirSync', 'copyFileSync']) {
    const real = fs[name];
    fs[name] = (...args) => (left-- === 0 ? process.kill(process.pid, 'SIGKILL') : real(...args));
  }
  new (require('./server/workspace/history/history').History)(state).land(changes, origin);`;

test('a kill at any point of an apply recovers to all or nothing, and all can be undone', async () => {
  const lander = join(useTrees().base, 'lander.js');
  buildSync({
    stdin: { contents: LANDER, resolveDir: projectRoot },
    bundle: true,
    platform: 'node',
    outfile: lander,
  });
  const outcomes = new Set();
  for (let lives = 0, killed = true; killed; lives++) {
    const { root, state, stage, origin } = useTrees(before);
    const child = spawn(process.execPath, [
      lander,
      JSON.stringify({ state, changes: stage(after), origin: origin(), lives }),
    ]);
    const [status, signal] = await once(child, 'exit');
    killed = signal === 'SIGKILL';
    expect(status ?? 0).toBe(0);

    const history = new History(state);
    await history.recover();
    const landed = isDeepStrictEqual(readTree(root), after);
    if (landed) await history.undo(root, undefined, async () => {});
    expect(readTree(root), `killed at change ${lives}`).toEqual(before);
    if (killed) outcomes.add(landed);
  }
  expect(outcomes).toEqual(new Set([false, true]));
});

describe('a workspace on a small file system of its own', () => {
  requires(needs.root(), needs.offline());

  test('takes a change set by copying, and loses nothing where it is full', async () => {
    const { root, state, stage, origin, base } = useTrees();
    execFileSync('mount', ['-t', 'tmpfs', '-o', 'size=1m', 'tmpfs', root]);
    onTestFinished(() => void execFileSync('umount', ['-l', root]));
    mkdirSync(join(base, 'state'));
    writeFileSync(join(root, 'a'), '1');
    const history = new History(state);

    await expect(history.land(stage({ a: '2', large: 'x'.repeat(2 ** 21) }), origin())).rejects.toThrow(
      /ENOSPC/,
    );
    expect(readTree(root)).toEqual({ a: '1' });
    await history.land(stage(before), origin());
    await history.land(stage(after), origin());
    expect(readTree(root)).toEqual(after);
    await history.undo(root, undefined, async () => {});
    expect(readTree(root)).toEqual(before);
  });
});
