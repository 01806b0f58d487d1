import { chmodSync, rmSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { callTool, useGovernedWorld } from '../../support/hooks';
import { runInThisProcess } from '../../support/in-process';
import { findProgram, needs, requires } from '../../support/machine';

runInThisProcess({ daemon: false });

/** A world whose bubblewrap can be made to run a script of the test's first. */
async function useBreakableWorld() {
  const real = findProgram('bwrap');
  const world = await useGovernedWorld({ '.env': 'decoy', 'a.txt': '' });
  world.env.PATH = `${world.path('~/bin')}:${world.env.PATH}`;
  function bubblewrap(script) {
    world.write({ '~/bin/bwrap': `#!/bin/sh\n${script}\nexec ${real} "$@"\n` });
    chmodSync(world.path('~/bin/bwrap'), 0o755);
  }
  return { ...world, bubblewrap, run: (env?) => world.airlock(['run', '--', 'ls'], { env }) };
}

const refusal = (cause) => ({ status: 77, stdout: '', stderr: expect.stringMatching(cause) });

describe('the level never drops by itself', () => {
  requires(needs.bubblewrap());

  test('when bubblewrap stops working, nor after a restart, until a person accepts that', async () => {
    const world = await useBreakableWorld();
    expect(await world.run()).toMatchObject({ status: 0 });
    world.bubblewrap('echo "no way" >&2; exit 1');
    const cause = /level staged.*no way.*airlock doctor --accept-level/;
    expect(await world.run()).toMatchObject(refusal(cause));
    await world.stopDaemon();
    expect(await callTool(world, 'Bash', { command: 'ls' })).toMatchObject({
      decision: 'deny',
      told: expect.stringMatching(cause),
    });
    expect(await callTool(world, 'Read', { file_path: 'a.txt' })).toMatchObject({ decision: 'allow' });
    expect(await world.airlock(['doctor'])).toMatchObject({
      status: 1,
      stdout: expect.stringMatching(/Level +none: commands cannot run at staged\n +Commands are refused/),
    });

    expect(await world.airlockJson(['doctor', '--accept-level'])).toMatchObject([{ level: 'checked' }]);
    expect(await world.run()).toMatchObject({ status: 0 });
    // It rises by itself, and is then held again.
    world.bubblewrap('');
    expect(await world.run()).toMatchObject({ status: 0 });
    world.bubblewrap('exit 1');
    expect(await world.run()).toMatchObject(refusal(/level staged/));
    const levels = (await world.airlockJson(['trace'])).map(({ level }) => level);
    expect(levels.filter((level) => level !== 'staged')).toEqual(['checked']);
  });

  test('when its record is damaged, though AIRLOCK_LEVEL lowers it still', async () => {
    const world = await useBreakableWorld();
    world.write({ '../state/level.json': '' });
    world.bubblewrap('exit 1');
    expect(await world.run()).toMatchObject(refusal(/accept-level/));
    await world.stopDaemon();
    expect(await world.run({ AIRLOCK_LEVEL: 'checked' })).toMatchObject({ status: 0 });
  });

  test('when the first probe times out', async () => {
    const world = await useBreakableWorld();
    world.bubblewrap('exec sleep 600');
    expect(await world.run()).toMatchObject(refusal(/timed out.*Try again/));
    expect(world.exists('../state/level.json')).toBe(false);
    rmSync(world.path('~/bin/bwrap'));
    expect(await world.run()).toMatchObject({ status: 0 });
  });
});
