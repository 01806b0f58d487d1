// A guard holds each landing until the test has seen what it waits for, so nothing here depends on speed.
import { expect, onTestFinished, test, vi } from 'vitest';
import { LANDING_GUARDS } from '../../../server/workspace/landing/guards';
import { useGovernedWorld } from '../../support/hooks';
import { runInThisProcess } from '../../support/in-process';
import { needs, requires } from '../../support/machine';
import { useReviewer } from '../../support/reviewer';
import { useTerminal } from '../../support/tmux';
import { airlockBin } from '../../support/world';
import { Sessions } from '../../../server/sessions/sessions';
import { withProgress } from '../../../server/support/progress';

requires(needs.program('tmux'), needs.bubblewrap());
runInThisProcess();

const ALLOWED = { defaults: { write: 'allow', run: 'allow' } };
const AIRLOCK = `node ${airlockBin}`;

/** Holds every landing. The function that it gives waits for one, and lets that go on. */
function useHeldLandings() {
  const held = [];
  LANDING_GUARDS.push(() => new Promise((resolve) => held.push(resolve)));
  onTestFinished(() => {
    LANDING_GUARDS.pop();
    for (const resolve of held) resolve();
  });
  return async () => (await vi.waitUntil(() => held.shift(), { timeout: 60_000 }))();
}

const useShell = (world, script, env?) => useTerminal(world, ['sh', '-c', `${script}; echo over; cat`], env);

test('`run` and `undo` show a long landing on one line, which leaves nothing behind', async () => {
  const world = await useGovernedWorld({}, ALLOWED);
  await useReviewer(world);
  const letLand = useHeldLandings();
  const terminal = useShell(world, `${AIRLOCK} run -- sh -c 'touch a b; printf made'; ${AIRLOCK} undo`);
  await terminal.shows(/^made\nAirlock: Landing 2 paths: 66% *\n+$/);
  await letLand();
  await terminal.shows(/^made\nAirlock: Restoring 2 paths: 66% *\n+$/);
  await letLand();
  await terminal.shows(/over/);
  expect(terminal.screen()).toMatch(/^made\nUndid \S+: *\n {2}a\n {2}b\nover\n+$/);
});

test('an approval shows its landing, and so do editors, but not the output that is piped', async () => {
  const world = await useGovernedWorld();
  const reviewer = await useReviewer(world);
  const heard = [];
  reviewer.client.on('progress/changed', ({ work }) => heard.push(work));
  const letLand = useHeldLandings();
  const piped = world.airlock(['run', '--', 'touch', 'a']);
  const { id } = await reviewer.next();
  const terminal = useShell(world, `${AIRLOCK} review approve ${id}`);
  await terminal.shows(/Airlock: Landing 1 path: 66%/);
  await expect
    .poll(() => heard.at(-1))
    .toEqual([{ folders: [world.workspace], text: 'Landing 1 path: 66%' }]);
  await letLand();
  await terminal.shows(/^\S+ approved *\nover\n+$/);
  expect((await piped).stderr).not.toMatch(/Landing|\p{Cc}\[/u);
  await expect.poll(() => heard.at(-1)).toEqual([]);
});

test('`start` shows what it waits for, until it has started', async () => {
  const world = await useGovernedWorld();
  await useReviewer(world);
  let goOn;
  const held = new Promise((resolve) => (goOn = resolve));
  const spy = vi.spyOn(Sessions.prototype, 'start').mockImplementationOnce(async function (terms) {
    await withProgress(world.workspace, 'Searching', () => held);
    return this.start(terms);
  });
  onTestFinished(() => (goOn(), spy.mockRestore()));
  const terminal = useShell(world, `${AIRLOCK} start --agent claude-code -- true`);
  await terminal.shows(/^Airlock: Searching *\n+$/);
  goOn();
  await terminal.shows(/over/);
  expect(terminal.screen()).toContain('Airlock: working in draft-');
  expect(terminal.screen()).not.toContain('Searching');
});

test("an agent's terminal gets none of it", async () => {
  const world = await useGovernedWorld({}, ALLOWED);
  const { client } = await useReviewer(world);
  const heard = [];
  client.on('progress/changed', ({ work }) => heard.push(...work.map(({ text }) => text)));
  const letLand = useHeldLandings();
  // This records every byte, including what a terminal would show only for a moment.
  const recorded = `script -qc '${AIRLOCK} run -- touch a; ${AIRLOCK} undo' ../recording`;
  const terminal = useShell(world, recorded, { AI_AGENT: 'some-agent' });
  for (const text of ['Landing 1 path: 66%', 'Restoring 1 path: 66%']) {
    await expect.poll(() => heard).toContain(text);
    await letLand();
  }
  await terminal.shows(/over/);
  expect(world.read('../recording')).toContain('Undid');
  expect(world.read('../recording')).not.toMatch(/Landing|Restoring|Undoing/);
});
