import { readdirSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { MAY_BE_YOURS } from '../../../server/protocol/changes';
import { User, USER_ACTS } from '../../support/faults/user';
import { useGovernedWorld } from '../../support/hooks';
import { runInThisProcess } from '../../support/in-process';
import { needs, requires } from '../../support/machine';
import { useReviewer } from '../../support/reviewer';
import { airlockBin } from '../../support/world';

runInThisProcess({ daemon: false });

// `npm run faults` sets this higher.
const ROUNDS = Number(process.env.FAULT_ROUNDS ?? 8);
const SEED = Number(process.env.FAULT_SEED ?? 1);
const ROUNDS_IN_A_WORLD = 20;

const EDIT = 'sed -i 1s/old/new/ $1';
const INSERT = `python3 -c "import sqlite3; db = sqlite3.connect('dev.db'); db.execute('insert into rows values (0)'); db.commit()"`;
/** What the agent runs. `$1` is its file for the round. */
const COMMANDS = {
  edits: EDIT,
  'edits and commits': `${EDIT} && git commit -qm agent -- $1`,
  'edits and stages': `${EDIT} && git add $1`,
  'edits and leaves a server': `${EDIT}; sleep 600 >/dev/null 2>&1 &`,
  'collects garbage': 'git gc -q --prune=now',
  'writes to the database': INSERT,
};
const ANSWERS = ['approve', 'deny', 'approve and undo', 'end the session'];

const acts = fc.array(fc.constantFrom(...USER_ACTS), { maxLength: 2 });
const round = fc.record({
  command: fc.constantFrom(...Object.keys(COMMANDS)),
  answer: fc.constantFrom(...ANSWERS),
  beforeItsWork: acts,
  afterItsWork: acts,
  duringTheReview: acts,
  duringTheLanding: acts,
  afterwards: acts,
});

async function useStage(level) {
  const files = { '.gitignore': 'dev.db*\n', 'mine.txt': '' };
  for (let index = 0; index < ROUNDS_IN_A_WORLD; index++) files[`agent-${index}`] = 'old\none\ntwo\nthree\n';
  const world = await useGovernedWorld(files);
  world.env.AIRLOCK_LEVEL = level;
  world.git('add', '-A');
  world.git('commit', '-qm', 'first');
  const reviewer = await useReviewer(world);
  const user = new User(world, reviewer.client);
  await user.act('writes to the database');
  return { world, reviewer, user };
}

/** The command stops before and after its work, so that the user acts at each of those points. */
async function runCommand({ world, reviewer, user }, level, session, plan, file) {
  const script = `echo started; read line; { ${COMMANDS[plan.command]}\n} </dev/null; echo worked; read line`;
  const args = [airlockBin, 'run', '--session', session, '--', 'sh', '-c', script, 'sh', file];
  const running = world.start(process.execPath, args, { input: null });
  // With no sandbox, the command itself is asked about first.
  if (level === 'checked') await reviewer.approve(await reviewer.next());
  for (const [word, userActs] of [
    ['started', plan.beforeItsWork],
    ['worked', plan.afterItsWork],
  ]) {
    await expect.poll(() => running.output.stdout + running.output.stderr, { interval: 10 }).toContain(word);
    for (const act of userActs) await user.act(act, file);
    running.child.stdin.write('\n');
  }
  return running;
}

/** Answers each review as planned, while the user goes on working. A yes that cannot be carried out becomes a no. */
async function answerReviews({ world, reviewer, user }, session, plan, file, running) {
  let [isOver, denied] = [false, false];
  void running.done.then(() => (isOver = true));
  const [waiting, racing] = [[...plan.duringTheReview], [...plan.duringTheLanding]];
  const race = async () => {
    for (const act of racing.splice(0)) await user.act(act, file);
  };
  const deny = (review) => reviewer.deny(review).then(() => (denied = true), Boolean);
  while (!isOver) {
    const [review] = await reviewer.list();
    if (!review) {
      await delay(10);
      continue;
    }
    for (const act of waiting.splice(0)) await user.act(act, file);
    const answers = {
      deny: () => deny(review),
      'end the session': () => world.airlock(['session', 'end', session]),
    };
    const approve = () => reviewer.approve(review).catch(() => deny(review));
    await Promise.all([(answers[plan.answer] ?? approve)(), race()]);
  }
  return denied;
}

/** Below `staged`, the person may have approved a save of their own as the command's. The undo says so, and a redo restores it. */
async function undo({ world, user }, level) {
  const { stdout } = await world.airlock(['undo']);
  const tookTheirs = user.looseLines.some(([name]) => !world.exists(name));
  if (level !== 'staged' && tookTheirs && stdout.includes(MAY_BE_YOURS)) await world.airlock(['redo']);
}

async function expectNothingLost(stage, level, plan, file) {
  const { world, user } = stage;
  user.abandonCommit();
  const session = (await world.airlock(['session', 'start'])).stdout.trim();
  const running = await runCommand(stage, level, session, plan, file);
  const denied = await answerReviews(stage, session, plan, file, running);
  const { status, stderr } = await running.done;
  const isMissing = plan.command.startsWith('edits') && !world.read(file).startsWith('new');
  expect(status === 0 && isMissing, `the agent was told that its edit had landed\n${stderr}`).toBe(false);

  for (const act of plan.afterwards) await user.act(act, file);
  const undoes = plan.answer === 'approve and undo';
  if (undoes) await undo(stage, level);
  await world.airlock(['session', 'end', session]);

  await user.expectLooseSaves(level !== 'staged' && denied);
  user.expectAllStillThere();
  const litter = readdirSync(world.workspace, { recursive: true }).filter((name) =>
    /\.airlock-|\.lock$/.test(name),
  );
  expect(litter).toEqual([]);
}

describe('all that a user does beside an agent is still there', () => {
  requires(needs.bubblewrap());

  test.for(['staged', 'confined', 'checked'])(
    'at %s',
    { timeout: 120_000 + ROUNDS * 10_000 },
    async (level) => {
      let stage;
      const plans = fc.sample(round, { seed: SEED, numRuns: ROUNDS, unbiased: true });
      for (const [index, plan] of plans.entries()) {
        if (index % ROUNDS_IN_A_WORLD === 0) stage = await useStage(level);
        await expectNothingLost(stage, level, plan, `agent-${index % ROUNDS_IN_A_WORLD}`).catch((error) => {
          error.message = `seed ${SEED}, round ${index}, ${JSON.stringify(plan)}: ${error.message}`;
          throw error;
        });
      }
    },
  );
});
