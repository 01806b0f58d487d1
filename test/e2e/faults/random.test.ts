import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { findTraces } from '../../../server/trace/find';
import { verifyTrace } from '../../../server/trace/verify';
import { ANSWERS, CALLS, FAULT_POLICY, Round, USER_LINE } from '../../support/faults/round';
import { startVictim } from '../../support/faults/victim';
import { govern } from '../../support/hooks';
import { needs, requires } from '../../support/machine';
import { createWorld } from '../../support/world';

// `npm run faults` sets these higher.
const KILLS = Number(process.env.FAULT_KILLS ?? 8);
const SEED = Number(process.env.FAULT_SEED ?? 1);
const ROUNDS_IN_A_WORLD = 50;

const choice = fc.record({
  call: fc.constantFrom(...CALLS, 'command'),
  answer: fc.constantFrom(...ANSWERS),
  share: fc.nat(9999).map((n) => n / 10_000),
});

const DENY_ALL = 'version: 1\nrules: [{ name: stop, effect: deny, write: "*/a" }]\n';
const userPolicy = (world) => join(world.airlockHome, 'policy.yaml');
const filler = (world) => join(world.airlockHome, 'filler');

/** For each fault: its share of the number of kills, and what the saboteur does. */
const FAULTS = {
  'the daemon is killed': [1, () => ({ fault: 'kill' })],
  'the disk fills': [1 / 4, ({ world }) => ({ fault: 'fill', path: filler(world) })],
  'the editor reloads': [1 / 4, () => ({ fault: 'tell' })],
  'the user saves the file': [
    1 / 4,
    ({ folder }) => ({ fault: 'append', path: join(folder, 'a'), text: USER_LINE }),
  ],
  'the policy changes': [
    1 / 4,
    ({ world }) => ({ fault: 'append', path: userPolicy(world), text: DENY_ALL }),
  ],
};

async function useStage(smallDisk) {
  const world = createWorld();
  if (smallDisk) execFileSync('mount', ['-t', 'tmpfs', '-o', 'size=24m', 'tmpfs', world.airlockHome]);
  await govern(world, FAULT_POLICY);
  const stage = { world, victim: await startVictim(world) };
  onTestFinished(async () => {
    await stage.victim.kill();
    await world.stopDaemon();
    if (smallDisk) execFileSync('umount', ['-l', world.airlockHome]);
    await world.dispose();
  });
  return stage;
}

/** Plays a round with a fault before the daemon's `at`th change, recovers, and checks. */
async function playWith(stage, round, plan) {
  const { world, victim } = stage;
  let reloaded;
  const reload = ({ now }) => {
    if (!now) return;
    victim.editor.close();
    reloaded = victim.attach();
  };
  victim.child.on('message', reload);
  await victim.arm({ ...plan, marker: round.marker });
  await round.play(victim);
  const steps = await Promise.race([victim.arm().catch(() => {}), victim.exited]);
  await reloaded;
  victim.child.off('message', reload);

  rmSync(filler(world), { force: true });
  if (round.struck && ['kill', 'fill'].includes(plan.fault)) {
    await victim.kill();
    // A hook that found no daemon has started one.
    await world.stopDaemon();
    stage.victim = await startVictim(world);
  }
  const userSaved = round.struck && plan.text === USER_LINE;
  const landed = round.checkFiles(userSaved);
  const isDeniedByNow = plan.text === DENY_ALL && round.struckBeforeYes;
  expect(landed && isDeniedByNow, 'a write that the new policy denies').toBeFalsy();
  rmSync(userPolicy(world), { force: true });
  if (landed) await round.checkLandedOnce(stage.victim, userSaved);
  await round.checkLeftovers();
  const verdicts = findTraces(world.airlockHome, world.workspace, {}).map(verifyTrace);
  expect(verdicts.filter(({ ok }) => !ok)).toEqual([]);
  expect(verdicts.length >= 1 || !round.asked, 'a trace').toBe(true);
  return steps;
}

describe('at a random point of a call, its review, its apply or its undo', () => {
  requires(needs.root(), needs.offline(), needs.bubblewrap());

  test.for(Object.entries(FAULTS))(
    '%s',
    { timeout: 300_000 + KILLS * 10_000 },
    async ([name, [share, planFor]]) => {
      const wanted = Math.ceil(KILLS * share);
      /** How many changes each kind of round makes when nothing goes wrong. */
      const lengths = new Map();
      let [stage, struck] = [null, 0];
      for (const [index, { call, answer, share: when }] of fc
        .sample(choice, { seed: SEED, numRuns: wanted * 4, unbiased: true })
        .entries()) {
        if (index % ROUNDS_IN_A_WORLD === 0) stage = await useStage(name === 'the disk fills');
        const kind = `${call}, ${answer}`;
        if (!lengths.has(kind))
          lengths.set(kind, await playWith(stage, new Round(stage.world, `dry${index}`, call, answer), {}));
        const round = new Round(stage.world, `r${index}`, call, answer);
        const at = Math.floor(when * lengths.get(kind));
        await playWith(stage, round, { ...planFor(round), at }).catch((error) => {
          error.message = `seed ${SEED}, round ${index} (${kind}), change ${at}: ${error.message}`;
          throw error;
        });
        if (round.struck && ++struck === wanted) break;
      }
      expect(struck).toBe(wanted);
    },
  );
});
