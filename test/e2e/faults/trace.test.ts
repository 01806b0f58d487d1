import { join } from 'node:path';
import { build } from 'esbuild';
import { describe, expect, test } from 'vitest';
import { alias, define } from '../../../scripts/lib/bundle-options.mjs';
import { needs, projectRoot, requires } from '../../support/machine';
import { useStore } from '../../support/trace/store';
import { useWorld } from '../../support/world';

async function useWriter() {
  const world = useWorld();
  const writer = join(world.base, 'writer.js');
  const entryPoints = [join(projectRoot, 'test/support/trace/writer.ts')];
  await build({ entryPoints, outfile: writer, bundle: true, platform: 'node', alias, define });
  return { world, writer };
}

test('a writer that is killed again and again loses no acknowledged event', async () => {
  const { world, writer } = await useWriter();
  const acknowledged = [];
  for (let round = 0; round < 4; round++) {
    const { child, done } = world.start(process.execPath, [writer, world.airlockHome, '1e9']);
    child.stdout.once('data', () => setTimeout(() => child.kill('SIGKILL'), 20 + round * 7));
    acknowledged.push(...(await done).stdout.trim().split('\n'));
  }
  const { stdout } = await world.start(process.execPath, [writer, world.airlockHome, '1']).done;
  expect(JSON.parse(stdout.split('\n')[1])).toMatchObject({ ok: true });
  const { store, workspace } = useStore({ state: world.airlockHome });
  expect(store.calls(workspace, 's1').map(({ id }) => id)).toEqual(expect.arrayContaining(acknowledged));
});

describe('on a small disk', () => {
  requires(needs.bubblewrap());

  test('an append that does not fit is refused whole, and the chain goes on once there is room', async () => {
    const { world, writer } = await useWriter();
    const disk = ['--unshare-user', '--dev-bind', '/', '/', '--size', '262144', '--tmpfs', world.airlockHome];
    const script = 'head -c 200000 /dev/zero > "$2/ballast" && exec "$0" "$1" "$2" 20 "$2/ballast"';
    const { stdout } = await world.start('bwrap', [
      ...disk,
      'sh',
      '-c',
      script,
      process.execPath,
      writer,
      world.airlockHome,
    ]).done;
    const lines = stdout.trim().split('\n');
    expect(lines.filter((line) => line === 'ENOSPC')).toHaveLength(1);
    expect(JSON.parse(lines.at(-1))).toMatchObject({ ok: true, events: 2 * 19 });
  });
});
