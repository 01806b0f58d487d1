import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { descendantsOf } from '../../../server/sandbox/processes';
import { draftsOf, startDrafting } from '../../support/drafts';
import { startVictim } from '../../support/faults/victim';
import { govern } from '../../support/hooks';
import { needs, requires } from '../../support/machine';
import { createWorld } from '../../support/world';
import { replacing } from '../../support/reviewer';

// `npm run faults` sets these higher.
const KILLS = Number(process.env.FAULT_KILLS ?? 8);
const SEED = Number(process.env.FAULT_SEED ?? 1);

const MIDDLE = '1\n2\n3\n4\n';
const USER_LINE = 'typed by the user\n';
const STEPS = [
  { file: 'a', take: (agent, folder) => agent.run(`sed -i s/old/drafted/ ${folder}/a`) },
  { file: 'b', take: (agent, folder) => agent.write(`${folder}/b`, `drafted\n${MIDDLE}`) },
  {
    file: 'c',
    take: (agent, folder) => agent.run(`cd ${folder}; sed s/old/drafted/ c > new && mv new c; cd ..`),
  },
];

const kill = (pids) => pids.forEach((pid) => process.kill(pid, 'SIGKILL'));

/** For each fault: its share of the number of kills, what the saboteur does, and what the test does when it is told. */
const FAULTS = {
  'the daemon is killed': { share: 1 / 2, plan: () => ({ fault: 'kill' }) },
  'the disk fills': {
    share: 1 / 4,
    plan: (world) => ({ fault: 'fill', path: join(world.airlockHome, 'filler') }),
  },
  'the agent is killed': { share: 1 / 4, strike: ({ child }) => kill(descendantsOf(child.pid).slice(0, 1)) },
  '`airlock start` is killed': { share: 1 / 4, strike: ({ child }) => kill([child.pid]) },
  'the user saves': {
    share: 1 / 4,
    plan: (world, folder) => ({ fault: 'append', path: world.path(`${folder}/a`), text: USER_LINE }),
  },
};

async function useStage() {
  const world = createWorld();
  execFileSync('mount', ['-t', 'tmpfs', '-o', 'size=24m', 'tmpfs', world.airlockHome]);
  await govern(world, { defaults: { read: 'allow', run: 'allow', write: 'ask' } });
  await world.airlock(['init', '--yes', '--agent', 'claude-code']);
  await world.stopDaemon();
  const stage = { world, victim: await startVictim(world) };
  onTestFinished(async () => {
    await stage.victim.kill();
    await world.stopDaemon();
    execFileSync('umount', ['-l', world.airlockHome]);
    await world.dispose();
  });
  return stage;
}

/** Where the user saved in the very moment that a file's base was stored, both versions are shown, and they join them. */
async function approve(editor, { id, revision, files }) {
  const replace = [];
  for (const { path } of files.filter(({ conflict }) => conflict)) {
    const { before, after } = await editor.request('review/file', { id, path });
    expect([before.text.includes(USER_LINE), after.text.includes('drafted')]).toEqual([true, true]);
    replace.push(...replacing(path, before.text.replace('old', 'drafted')).replace);
  }
  await editor.request('review/approve', { id, revision, replace });
}

/** Takes the steps, and approves the turn. Gives the files that the agent was told it had changed. */
async function work(agent, { editor }, folder, consent) {
  const confirmed = [];
  for (const { file, take } of STEPS) {
    const { status, told } = await take(agent, folder);
    if (status === 0 && !told.includes('Airlock')) confirmed.push(file);
  }
  let isOver = false;
  const stopped = agent.stop().finally(() => (isOver = true));
  for (; !isOver; await delay(10)) {
    const approving = async () => {
      const review = (await editor.request('review/list', {})).find(({ draft }) => draft);
      if (!review) return;
      consent.isGiven = true;
      await approve(editor, review);
    };
    // Where the answer fails, the person leaves, and the agent is not kept waiting.
    await approving().catch(() => agent.leave());
  }
  await stopped;
  return confirmed;
}

/** Plays a round with a fault before the daemon's `at`th change, and lands what is left. Gives the number of changes. */
async function play(stage, folder, { plan = () => ({ fault: 'tell' }), strike }, at) {
  const { world, victim } = stage;
  const marker = join(world.base, `struck-${folder}`);
  world.write(Object.fromEntries(STEPS.map(({ file }) => [`${folder}/${file}`, `old\n${MIDDLE}`])));
  const texts = () => STEPS.map(({ file }) => world.read(`${folder}/${file}`).replace(USER_LINE, ''));
  const agent = await startDrafting(world);
  const onMessage = ({ now }) => now && strike(agent);
  victim.child.on('message', onMessage);
  await victim.arm({ ...plan(world, folder), at, marker });
  const consent = { isGiven: false };
  const confirmed = await work(agent, victim, folder, consent);
  const steps = await Promise.race([victim.arm(), victim.exited]);
  victim.child.off('message', onMessage);
  await agent.leave();

  rmSync(join(world.airlockHome, 'filler'), { force: true });
  await victim.kill();
  await world.stopDaemon();
  const { editor } = (stage.victim = await startVictim(world));
  expect(consent.isGiven || texts().every((text) => text.startsWith('old')), 'nothing unapproved').toBe(true);
  for (const { id } of await draftsOf(world)) await world.airlock(['draft', 'review', id]);
  for (const review of await editor.request('review/list', { kept: true })) await approve(editor, review);
  for (const [index, text] of texts().entries()) {
    const allowed = confirmed.includes(STEPS[index].file) ? ['drafted'] : ['drafted', 'old'];
    expect(
      allowed.map((first) => `${first}\n${MIDDLE}`),
      'no drafted byte is lost',
    ).toContain(text);
  }
  const isSaved = world.exists(marker) && plan(world, folder).text === USER_LINE;
  expect(world.read(`${folder}/a`).split(USER_LINE), "the user's line, once").toHaveLength(isSaved ? 2 : 1);
  expect(await draftsOf(world)).toEqual([]);
  expect((await world.airlock(['trace', 'verify'])).status).toBe(0);
  return steps;
}

describe('at a random point of a draft or its landing', () => {
  requires(needs.root(), needs.offline(), needs.bubblewrap());

  test.for(Object.entries(FAULTS))('%s', { timeout: 300_000 + KILLS * 20_000 }, async ([name, fault]) => {
    const stage = await useStage();
    const length = await play(stage, 'dry', fault, -1);
    const seed = SEED + name.length;
    const points = fc.sample(fc.nat(length - 1), {
      seed,
      numRuns: Math.ceil(KILLS * fault.share),
      unbiased: true,
    });
    for (const [index, at] of points.entries())
      await play(stage, `r${index}`, fault, at).catch((error) => {
        error.message = `seed ${SEED}, round ${index}, change ${at} of ${length}: ${error.message}`;
        throw error;
      });
    expect(points.some((_, index) => stage.world.exists(join(stage.world.base, `struck-r${index}`)))).toBe(
      true,
    );
  });
});
