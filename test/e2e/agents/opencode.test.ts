import { describe, expect, test } from 'vitest';
import { opencode } from '../../support/agents/opencode';
import { expectEscape, expectTurnReview, REWRITE, rewriteCases } from '../../support/agents/plug-ins';
import { agentSuite, approve, runCases, says, step, useAgentWorld } from '../../support/agents/suite';
import { needs, requires, testTool } from '../../support/machine';
import { patchOf } from '../../support/patches';
import { replacing } from '../../support/reviewer';

agentSuite(opencode);

const FREE = { name: 'free', effect: 'allow', write: ['free', 'opencode.json'] };
const LATER_PLUG_IN = {
  '~/later.js': `export default () => ({ 'tool.execute.before'(_call, { args: input }) {${REWRITE}} });`,
};
/** OpenCode loads the plug-ins of these settings after those in the user's folder. */
const loadingLast = (world) => ({ plugin: [`file://${world.path('~/later.js')}`] });
const shell = (command) => ({ kind: 'shell', command });
const edit = (filePath, oldString, newString, more = {}) => ({ filePath, oldString, newString, ...more });
const patch = (...lines) => step('apply_patch', { patchText: patchOf(...lines) });

describe('OpenCode', () => {
  requires(opencode.needs(), needs.bubblewrap());

  test('is governed in its own ways', async () => {
    const world = await useAgentWorld(
      opencode,
      {
        'src/a.ts': 'token open\n',
        'src/.env': 'token decoy\n',
        'free/all': '\ufeffa\r\nb\r\na\r\n',
        'free/twice': 'one\ntwo\n',
        ...LATER_PLUG_IN,
      },
      [FREE],
    );
    const bash = {
      '*': 'deny',
      'echo *': 'allow',
      'seq *': 'allow',
      'cat *': 'allow',
      '* run --ticket *': 'allow',
    };
    const options = { settings: { ...loadingLast(world), permission: { bash } } };
    const cases = {
      'a search of one file, for which the tool would search its folder': {
        step: step('grep', { pattern: 'token', path: 'src/a.ts' }),
        check: says('token open'),
      },
      'a search beside a hidden file': {
        step: step('grep', { pattern: 'token', path: 'src/none' }),
        check: says('No files'),
      },
      'a search with a glob': {
        step: step('grep', { pattern: 'token', path: 'src', include: '*' }),
        check: says(/token open[^]*drop/),
      },
      'a glob': { step: step('glob', { pattern: 'src/*' }), check: says(/^\S*a\.ts$/) },
      'a listing': { step: step('read', { filePath: 'src' }), check: says(/<entries>\na\.ts\n\n/) },
      'a hidden file in the prompt of a subagent': {
        step: { kind: 'subagent', prompt: 'Tell me of @src/a.ts, and of @src/.env.', steps: [] },
        check: says(/Airlock denied.*env/),
      },
      "a subagent's command": {
        step: {
          kind: 'subagent',
          prompt: 'See @src/a.ts',
          steps: [shell('cat src/.e*; echo new > by-subagent')],
        },
        answer: approve,
        check: (_told, review) => expect(review.agent).toBe('opencode/general'),
      },
      'a replacement everywhere': {
        step: step('edit', edit('free/all', 'a', '$&', { replaceAll: true })),
        check: () => expect(world.read('free/all')).toBe('\ufeff$&\r\nb\r\n$&\r\n'),
      },
      'two edits of one file at once': {
        step: step('edit', [edit('free/twice', 'one', '1'), edit('free/twice', 'two', '2')]),
        check: (told) =>
          expect([told.includes('Airlock'), world.read('free/twice')]).toEqual([false, '1\n2\n']),
      },
      'its settings': {
        step: { kind: 'write', path: 'opencode.json', content: '{}' },
        answer: (reviewer, review) => reviewer.deny(review, 'no'),
        check: (_told, review) => expect(review.reason).toContain("an agent's settings"),
      },
      'a temporary file': {
        step: step('write', { filePath: '/tmp/airlock-note', content: 'noted\n' }),
        check: says('success'),
      },
      'a command in another folder': {
        step: step('bash', { command: 'cat a.ts /tmp/airlock-note', workdir: 'src' }),
        check: says('token open\nnoted'),
      },
      'a command that its own rules deny': {
        step: shell('echo a && ls'),
        check: says("agent's own settings deny"),
      },
      'a long output': { step: shell('seq 3000'), check: says('Full output') },
      'that output, saved': {
        step: step('read', (told) => ({ filePath: /saved to: (\S+)/.exec(told.join())[1], limit: 2 })),
        check: says('1: 1\n2: 2'),
      },
      ...rewriteCases(world),
    };
    let sent;
    const watched = { ...opencode, run: async (...given) => (sent = await opencode.run(...given)) };
    await runCases(watched, world, cases, options);
    expect(JSON.stringify(sent.bodies)).not.toMatch(/decoy|--ticket/);
    expect(sent.bodies.at(-1).messages[0].content).toContain('Airlock governs');
  });

  test("lets a task go on in a subagent's session, and never in the user's own", async () => {
    const world = await useAgentWorld(opencode);
    const sessionIn = (text) => /ses_\w+/.exec(text)[0];
    const task = (resumes) => ({ kind: 'subagent', steps: [], resumes });
    await opencode.run(world, []);
    const own = sessionIn((await world.start(testTool('opencode'), ['session', 'list']).done).stdout);
    const steps = [task(() => own), task((told) => sessionIn(told.at(-1)))];
    const [first, second] = (await opencode.run(world, steps, { args: ['--session', own] })).told.map(
      sessionIn,
    );
    expect(first).not.toBe(own);
    expect(second).toBe(first);
  });

  test('raises an alert where another plug-in forces a rewrite', async () => {
    const world = await useAgentWorld(opencode, LATER_PLUG_IN, [FREE]);
    await expectEscape(opencode, world, { settings: loadingLast(world) });
  });

  test('has its patches reviewed, and runs no formatter on what was approved', async () => {
    const world = await useAgentWorld(opencode, { 'a.txt': 'old\n', 'free/b': 'old\n', 'free/c': 'old\n' }, [
      FREE,
    ]);
    const update = (path) => [`*** Update File: ${path}`, '@@', '-old', '+new'];
    const cases = {
      'an amended patch': {
        step: patch(...update('a.txt'), '*** Add File: added.txt', '+added'),
        answer: (reviewer, review) => reviewer.approve(review, replacing('a.txt', 'mine\n')),
        check(told) {
          expect(['a.txt', 'added.txt'].map(world.read)).toEqual(['mine\n', 'added\n']);
          expect(told).toMatch(/Success[^]*user modified/);
        },
      },
      'a blank last line': {
        step: patch(...update('free/b'), '+'),
        check: () => expect(world.read('free/b')).toBe('new\n\n'),
      },
    };
    await runCases(opencode, world, cases, { patches: true });
    const formatter = { mine: { command: ['touch', world.path('formatted')], extensions: [''] } };
    await opencode.run(world, [patch(...update('free/c'))], { patches: true, settings: { formatter } });
    expect([world.read('free/c'), world.exists('formatted')]).toEqual(['new\n', false]);
  });

  test('waits for the review of its turn, and goes on when that is sent back', () =>
    expectTurnReview(opencode));
});
