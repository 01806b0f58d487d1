import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { brokenBuild } from '../../support/broken-build';
import { runInThisProcess } from '../../support/in-process';
import { needs, requires } from '../../support/machine';
import { useTrusted } from '../../support/verify';
import { airlockBin, useWorld } from '../../support/world';

runInThisProcess({ daemon: false });

/** The exit statuses of a command without and with `--strict`. */
async function statuses(world, args, bin = airlockBin) {
  const run = async (flags) =>
    (await world.start(process.execPath, [bin, 'run', ...flags, ...args]).done).status;
  return [await run([]), await run(['--strict'])];
}

describe('run --strict', () => {
  requires(needs.bubblewrap(), needs.program('curl'), needs.program('strace'));

  test('fails on a refused file, connection or change, though the command makes light of it', async () => {
    const world = await useTrusted(
      { defaults: { write: 'deny' } },
      { '.env': 'KEY=decoy', 'peek.sh': 'cat .env; true', 'edit.sh': 'echo x >new.txt' },
    );
    const fetch = 'curl -s --noproxy "" http://localhost:9/; true';
    expect({
      nothing: await statuses(world, ['true']),
      namedFile: await statuses(world, ['sh', '-c', 'cat .env; true']),
      openedFile: await statuses(world, ['--trace-files', 'sh', 'peek.sh']),
      connection: await statuses(world, ['sh', '-c', fetch]),
      change: await statuses(world, ['sh', 'edit.sh']),
    }).toEqual({
      nothing: [0, 0],
      namedFile: [77, 77],
      openedFile: [0, 77],
      connection: [0, 77],
      change: [77, 77],
    });
  });

  test('fails where the teardown does', async () => {
    const world = useWorld();
    const removal = `export async function removeTree(path) {
      if (/sandbox-\\w+$/.test(path)) throw new Error('it is busy');
      await real.removeTree(path);
    }`;
    const bin = await brokenBuild(join(world.base, 'build'), { 'sandbox/files': removal }, 'daemon/daemon');
    expect(await statuses(world, ['true'], bin)).toEqual([0, 77]);
  });
});
