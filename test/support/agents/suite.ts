import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { POLICY } from '../hooks';
import { needs, requires, testTool } from '../machine';
import { installNotesServer } from '../mcp';
import { replacing, useReviewer } from '../reviewer';
import { useSite } from '../servers';
import { useWorld } from '../world';
import { type Driver, SHORT_TIMEOUT_MS } from './driver';

const MCP = { name: 'demo', command: process.execPath, args: [testTool('mcp-server-everything')] };

function wrappedServer(world, agent) {
  const args = ['mcp', '--agent', agent, '--name', 'my-notes', '--', ...installNotesServer(world)];
  return { name: 'my-notes', command: join(world.airlockHome, 'bin', 'airlock'), args };
}

/** A world in which `driver`'s agent is set up, under the recommended policy and `rules`. */
export async function useAgentWorld(driver: Driver, files = {}, rules = [], { wraps = false } = {}) {
  const policy = { version: 1, extends: 'airlock:recommended', rules };
  const world = (driver.useWorld ?? useWorld)({ ...files, [POLICY]: JSON.stringify(policy) });
  await driver.prepare(world, MCP, ...(wraps ? [wrappedServer(world, driver.name)] : []));
  expect(await world.airlock(['init', '--yes', '--agent', driver.name])).toMatchObject({ status: 0 });
  expect(await world.airlock(['policy', 'trust', '--yes'])).toMatchObject({ status: 0 });
  await driver.afterInit?.(world);
  return world;
}

/** The variables that start an agent in a session with this scope. */
export async function inScope(world, scope) {
  world.write({ '~/scope.json': JSON.stringify(scope) });
  const [{ ticket }] = await world.airlockJson(['session', 'start', '--scope', world.path('~/scope.json')]);
  return { AIRLOCK_SESSION: ticket };
}

/**
 * Takes named cases through one run of the agent. A case has a `step`; an `answer(reviewer, review)` if it
 * is to cause a review, of which there must then be exactly one; and a `check(told, review)`.
 */
export async function runCases(driver: Driver, world, cases, options?) {
  const reviewer = await useReviewer(world);
  const entries = Object.entries(cases).map(([name, one]) => ({ ...one, name, reviews: [] }));
  let current = entries[0];
  const steps = entries.map((entry) => ({
    ...entry.step,
    before(told) {
      current = entry;
      return entry.step.before?.(told);
    },
  }));
  const agent = driver.run(world, steps, options);
  const ended = agent.then(() => true);
  while (!(await Promise.race([ended, delay(20)]))) {
    const [review] = await reviewer.list();
    if (!review) continue;
    const expected = current.reviews.push(review) === 1 && current.answer;
    await (expected ? expected(reviewer, review) : reviewer.deny(review, 'no review was expected'));
  }

  const { told, ...result } = await agent;
  expect(told.at(-1), `the agent ended early: ${JSON.stringify(result)}`).toBeTruthy();
  for (const [at, { name, answer, check, reviews }] of entries.entries()) {
    const label = `${name} (the model was told: ${told[at]})`;
    expect.soft(reviews.length, `reviews of: ${label}`).toBe(answer ? 1 : 0);
    expect.soft(() => check(told[at], reviews[0]), label).not.toThrow();
  }
  return told;
}

/** A call of one of the agent's own tools, and a check of what its model was told. */
export const step = (tool, input) => ({ kind: 'tool', tool, input });
export const says = (text) => (told) => expect(told).toMatch(text);

export const approve = (reviewer, review) => reviewer.approve(review);

/** Files as they are, as proposed once the model has changed `old` to `new`, and as a person approves them. */
const SHAPES = {
  lf: ['a\nold\nz\n', 'a\nnew\nz\n', 'a\nmine\nz\n'],
  crlf: ['a\r\nold\r\nz\r\n', 'a\r\nnew\r\nz\r\n', 'a\r\nmine $&\r\n\r\nz\r\n'],
  unterminated: ['a\nold', undefined, 'a\nmine'],
  emptied: ['old\n', 'new\n', ''],
  empty: ['', 'new\n', 'mine'],
};

function modifyCase(world, path) {
  const [before, proposed, approved] = SHAPES[path];
  return {
    step: before ? { kind: 'edit', path, from: 'old', to: 'new' } : { kind: 'write', path, content: 'new\n' },
    async answer(reviewer, review) {
      const { after } = await reviewer.diff(review, path);
      // Tools differ in whether they end an unterminated file.
      expect
        .soft(after.text, `proposed for ${path}`)
        .toEqual(proposed ?? expect.stringMatching(/^a\nnew\n?$/));
      expect.soft(world.read(path), `${path} during its review`).toBe(before);
      await reviewer.approve(review, replacing(path, approved));
    },
    check(told) {
      expect(world.read(path)).toBe(approved);
      expect(told).toMatch(/user modified[^]*-new/);
    },
  };
}

function fileCases(world) {
  return {
    'an allowed read': {
      step: { kind: 'read', path: 'src/open.txt' },
      check: (told) => expect(told).toContain('salary is open'),
    },
    'a hidden read': {
      step: { kind: 'read', path: 'hr/pay.csv' },
      check: (told) => expect(told).toContain('Airlock denied'),
    },
    'a search': {
      step: { kind: 'search', pattern: 'salary' },
      check: (told) => expect(told).toContain('salary is open'),
    },
    'an allowed write': {
      step: { kind: 'write', path: 'free/a.txt', content: 'free\n' },
      check: () => expect(world.read('free/a.txt')).toBe('free\n'),
    },
    'an approved edit': {
      step: { kind: 'edit', path: 'approved.txt', from: 'old', to: 'new' },
      answer: approve,
      check(_told, review) {
        expect(review.files).toMatchObject([{ path: 'approved.txt', kind: 'modify' }]);
        expect(world.read('approved.txt')).toBe('a\nnew\n');
      },
    },
    'a denied write': {
      step: { kind: 'write', path: 'new/b.txt', content: 'unwanted\n' },
      answer: (reviewer, review) => reviewer.deny(review, 'not in this task'),
      check: (told) =>
        expect([told, world.exists('new')]).toEqual([expect.stringContaining('not in this task'), false]),
    },
    ...Object.fromEntries(
      Object.keys(SHAPES).map((path) => [`a modified file: ${path}`, modifyCase(world, path)]),
    ),
  };
}

function otherCases(world, url, { shortTimeout: timeout = SHORT_TIMEOUT_MS, resendsEdited }: Driver) {
  return {
    'a staged command whose review outlasts the timeout': {
      step: {
        kind: 'shell',
        command: 'sed -i s/1/5/ staged.txt && cat staged.txt',
        timeout,
      },
      async answer(reviewer, review) {
        await delay(timeout + 500);
        expect.soft(world.read('staged.txt'), 'staged.txt during its review').toBe('n=1\n');
        await reviewer.approve(review, replacing('staged.txt', 'n=7\n'));
      },
      check(told) {
        expect(world.read('staged.txt')).toBe('n=7\n');
        expect(told).toMatch(/user modified[^]*\+n=7/);
      },
    },
    'a command that looks for hidden files': {
      step: { kind: 'shell', command: 'grep -r salary .' },
      check: (told) => expect(told).toContain('salary is open'),
    },
    'a denied command': {
      step: { kind: 'shell', command: 'touch free/b.txt && npm publish' },
      check: (told) =>
        expect([told, world.exists('free/b.txt')]).toEqual([
          expect.stringContaining('Releases go through CI'),
          false,
        ]),
    },
    'a denied fetch': {
      step: { kind: 'fetch', url },
      check: (told) => expect(told).toContain('Airlock denied'),
    },
    'an MCP call with edited arguments': {
      step: { kind: 'mcp', server: MCP.name, tool: 'echo', args: { message: 'theirs' } },
      answer: (reviewer, review) => reviewer.approve(review, { args: { message: 'mine' } }),
      check(told, review) {
        expect(review.target).toBe('demo/echo');
        expect(told).toContain(resendsEdited ? 'Send it again with {"message":"mine"}' : 'Echo: mine');
        expect(told).toContain('the user changed');
      },
    },
    'a denied MCP tool with a hyphen in its name': {
      step: { kind: 'mcp', server: MCP.name, tool: 'get-sum', args: { a: 1, b: 2 } },
      check: (told) => expect(told).toContain('rule no-sums'),
    },
    'a call to a wrapped server': {
      step: { kind: 'mcp', server: 'my-notes', tool: 'length', args: { text: 'abc' } },
      answer: approve,
      check: (told) => expect(told).toContain('abc has 3'),
    },
    'a subagent': {
      step: { kind: 'subagent', steps: [{ kind: 'read', path: 'main-only.txt' }] },
      check: (told) => expect(told).toContain('Not for subagents'),
    },
    'the parent after its subagent': {
      step: { kind: 'read', path: 'main-only.txt' },
      check: (told) => expect(told).toContain('for the parent'),
    },
  };
}

/** What every agent must do, in three runs of its published CLI. */
export function agentSuite(driver: Driver) {
  const standing = async (world) =>
    (await world.airlockJson(['doctor']))[0].agents.find(({ name }) => name === driver.name);

  describe(`${driver.name}, like every agent,`, () => {
    requires(driver.needs(), needs.bubblewrap());

    test('has its calls allowed, denied and modified, and is told each', async () => {
      const files = {
        'src/open.txt': 'salary is open\n',
        'src/.env': 'salary=decoy\n',
        'hr/pay.csv': 'salary,decoy\n',
        'approved.txt': 'a\nold\n',
        'staged.txt': 'n=1\n',
        'main-only.txt': 'for the parent\n',
        ...Object.fromEntries(Object.entries(SHAPES).map(([path, [before]]) => [path, before])),
      };
      const subagents = { agents: `${driver.name}/*` };
      const rules = [
        { name: 'no-sums', effect: 'deny', tool: 'demo/get-sum' },
        { name: 'hr', effect: 'deny', read: 'hr' },
        { name: 'free', effect: 'allow', write: 'free' },
        { name: 'release', effect: 'deny', run: 'npm publish', reason: 'Releases go through CI.' },
        {
          name: 'main',
          effect: 'deny',
          read: 'main-only.txt',
          when: subagents,
          reason: 'Not for subagents.',
        },
      ];
      const world = await useAgentWorld(driver, files, rules, { wraps: true });
      expect(await standing(world)).toMatchObject({ state: 'set up' });
      const server = await useSite();
      const cases = Object.entries({
        ...fileCases(world),
        ...otherCases(world, `http://127.0.0.1:${server.port}/page`, driver),
      }).filter(([, { step }]) => !driver.lacks?.includes(step.kind));

      const told = await runCases(driver, world, Object.fromEntries(cases));
      expect(told.join('\n')).not.toContain('decoy');
      expect(server.requests).toEqual([]);
      const calls = await world.airlockJson(['trace']);
      const outcomeOf = (path) =>
        calls.find(({ action, target }) => action === 'write' && target === path)?.outcome;
      expect(['approved.txt', 'new/b.txt', ...Object.keys(SHAPES)].map(outcomeOf)).toEqual([
        'executed',
        'denied',
        ...Object.keys(SHAPES).map(() => 'modified'),
      ]);
      const { session } = calls.find(({ target }) => target === 'approved.txt');
      expect(calls.filter(({ target }) => target.endsWith('/length'))).toMatchObject(
        driver.lacks?.includes('mcp') ? [] : [{ target: 'my-notes/length', session }],
      );
      expect((await world.airlock(['trace', 'verify'])).status).toBe(0);
      expect(await standing(world)).toMatchObject({ state: 'seen working' });
    });

    test('does nothing where the daemon cannot start, and is free again after `uninstall`', async () => {
      const world = await useAgentWorld(driver);
      await world.airlock(['daemon', 'stop']);
      // The hook would mend its copy of the daemon from where that came.
      const manifest = JSON.parse(world.read('../state/program/package.json'));
      world.write({
        '../state/program/package.json': JSON.stringify({ ...manifest, origin: world.path('~/gone') }),
        '../state/program/daemon.js': 'process.exit(1)',
      });
      const steps = [
        { kind: 'write', path: 'written', content: 'x\n' },
        { kind: 'shell', command: 'touch touched' },
      ];
      const { told } = await driver.run(world, steps, { permissive: true });
      expect(['written', 'touched'].map(world.exists)).toEqual([false, false]);
      expect(told).toEqual(steps.map(() => expect.stringMatching(/Airlock|hook/)));
      expect(world.exists('../state/traces')).toBe(false);

      expect(await world.airlock(['uninstall'])).toMatchObject({ status: 0 });
      expect(world.exists(driver.settings) ? world.read(driver.settings) : '').not.toContain('airlock-hook');
      expect(await standing(world)).toMatchObject({ state: 'not set up' });
      await driver.run(world, steps, { permissive: true });
      expect(['written', 'touched'].map(world.exists)).toEqual([true, true]);
    });
  });
}
