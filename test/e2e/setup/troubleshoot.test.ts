import { describe, expect, test } from 'vitest';
import { needs, requires } from '../../support/machine';
import { useTerminal } from '../../support/tmux';
import { airlockBin, useWorld } from '../../support/world';

const pointerIn = (text) => /^For help: airlock (.*)/m.exec(text)?.[1].split(' ');

test('`doctor` points to the page, which the copy of the program that hooks run has too', async () => {
  const world = useWorld();
  const { stderr } = await world.airlock(['doctor']);
  expect(pointerIn((await world.airlock(['doctor', '--json'])).stderr)).toBeUndefined();

  await world.airlock(['init', '--yes', '--agent', 'claude-code']);
  const copy = (words) => world.start(world.path('../state/bin/airlock'), words).done;
  expect((await copy(pointerIn(stderr))).stdout).toMatch(/^# Troubleshooting[^]*\nNo policy governs/);
  expect((await copy(['troubleshoot', 'daemon', 'hangs'])).stdout).toContain(
    world.path('../state/program/troubleshooting.md:'),
  );
  expect(await copy(['troubleshoot', 'gremlins'])).toMatchObject({ status: 1, stdout: '' });
});

test('a refusal points to its entry, and one without an entry points nowhere', async () => {
  const world = useWorld();
  world.env.AIRLOCK_LEVEL = 'checked';
  const { stderr } = await world.airlock(['start', 'true']);
  expect((await world.airlock(pointerIn(stderr))).stdout).toMatch(/^A draft needs level staged\n/);
  expect((await world.airlock(['undo'])).stderr).toBe('airlock: there is nothing to undo\n');
});

describe('a denied command', () => {
  requires(needs.program('tmux'));

  test('points a person at a terminal to the page, and nobody else', async () => {
    const world = useWorld({
      '../state/policy.yaml': 'version: 1\nrules: [{ name: no-make, effect: deny, run: make }]\n',
    });
    const piped = await world.airlock(['run', '--', 'make']);
    expect([piped.status, pointerIn(piped.stderr)]).toEqual([77, undefined]);
    const terminal = useTerminal(world, ['sh', '-c', '"$0" run -- make; read -r _', airlockBin]);
    await terminal.shows(/rule no-make[^]*\nFor help: airlock troubleshoot another tool or route/);
  });
});
