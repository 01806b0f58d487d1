import { chmodSync, chownSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { claudeCode } from '../../support/agents/claude-code';
import { approve, runCases, useAgentWorld } from '../../support/agents/suite';
import { runInThisProcess } from '../../support/in-process';
import { requires } from '../../support/machine';
import { replacing } from '../../support/reviewer';

runInThisProcess();

const write = (path, content) => ({ kind: 'write', path, content });
const edit = (path, from, to) => ({ kind: 'edit', path, from, to });
const own = (tool, input) => ({ kind: 'tool', tool, input });
const tells = (pattern) => (told) => expect(told).toMatch(pattern);

const PERMISSIONS = { deny: ['Bash(touch:*)', 'Read(./private/**)'], ask: ['Bash(echo a*)'] };

/** The wrapper would hide a command from the user's own rules. */
const ownRuleCases = {
  'its own rule against a command': {
    step: { kind: 'shell', command: 'ls && touch a' },
    check: tells('rule Bash(touch:*)'),
  },
  'its own rule against a read': {
    step: { kind: 'shell', command: 'cat private/a' },
    check: tells('rule Read(./private/**)'),
  },
  'its own rule that asks': {
    step: { kind: 'shell', command: 'echo asked' },
    answer: approve,
    check(told, review) {
      expect(review).toMatchObject({ target: 'echo asked', rule: 'Bash(echo a*)', remember: [] });
      expect(told).toMatch(/^asked/);
    },
  },
};

function keepingCases(world) {
  const shapes = {
    mixed: ['a\r\nb\nz\r\n', 'a\r\nc\nz\r\n'],
    bom: ['\ufeffx=1', '\ufeffx=2', 'x=2'],
    rewritten: ['a\r\nb\r\n', 'a\r\nc\r\n', 'a\nc\n'],
    none: ['b', 'c'],
    two: ['b\n\n', 'c\n\n'],
    'go.sh': ['b\n', 'c\n'],
  };
  for (const [path, [before]] of Object.entries(shapes)) world.write({ [path]: before });
  chmodSync(world.path('go.sh'), 0o755);
  if (process.getuid() === 0) chownSync(world.path('go.sh'), 1234, 1234);
  return Object.entries(shapes).map(([path, [, after, content]]) => {
    const { mode, uid } = statSync(world.path(path));
    function check() {
      expect(world.read(path)).toBe(after);
      expect(statSync(world.path(path))).toMatchObject({ mode, uid });
    }
    const step = content ? write(path, content) : edit(path, 'b', 'c');
    return [`endings, mark, mode and owner of ${path}`, { step, answer: approve, check }];
  });
}

function exactCases(world) {
  const piece = fc.constantFrom('a', 'b', '\n', '\n', '\r\n', ' ', '\t', '“', '"', '$&', 'é', '\ufeff', '\r');
  const text = fc.array(piece, { maxLength: 6 }).map((pieces) => pieces.join(''));
  const samples = fc.sample(fc.tuple(text, text, text, fc.boolean()), { seed: 7, numRuns: 12 });
  return [
    ...samples.map(([head, tail, wanted, byEdit]) => [`${head}@${tail}`, `${wanted}!`, byEdit]),
    ['@\r\n', 'x\r\n\r\ny', true],
    ['x\r\n@', '', true],
    ['@', [0, 255, 1], false],
  ].map(([before, wanted, byEdit], at) => {
    const path = `f${at}`;
    world.write({ [path]: before });
    const answer = (reviewer, review) => reviewer.approve(review, replacing(path, wanted));
    const check = () => expect(readFileSync(world.path(path))).toEqual(Buffer.from(wanted));
    return [
      `exact bytes in ${path}`,
      { step: byEdit ? edit(path, '@', '#') : write(path, '#'), answer, check },
    ];
  });
}

function mergeCases(world) {
  const [before, merged] = ['one\ntwo\nthree\nfour\n', 'ONE\ntwo\nthree\nmine\n'];
  return [edit('edited', 'one', 'ONE'), write('written', before.replace('one', 'ONE'))].map((step) => {
    world.write({ [step.path]: before });
    async function answer(reviewer, review) {
      world.write({ [step.path]: before.replace('four', 'mine') });
      expect(await reviewer.approve(review)).toMatchObject({ state: 'shown-again' });
      expect((await reviewer.diff(review, step.path)).after.text).toBe(merged);
      await reviewer.approve(await reviewer.next());
    }
    const check = (told) =>
      expect([world.read(step.path), told]).toEqual([merged, expect.stringContaining('merged')]);
    return [`the user's save while ${step.path} waits`, { step, answer, check }];
  });
}

function searchCases(world) {
  for (const path of ['hr/pay.csv', 'src/.env', 'src/a, [b] {c}/.env'])
    world.write({ [path]: 'salary decoy\n' });
  world.write({ 'src/hr/open.txt': 'salary open\n' });
  const grep = (more) => own('Grep', { pattern: 'salary', output_mode: 'content', ...more });
  const wider = [{ glob: '*' }, { path: world.path('src'), glob: '**/.env *.txt' }, { path: 'src/../src' }];
  return [
    ...wider.map((more) => [
      `a search with ${JSON.stringify(more)}`,
      { step: grep(more), check: tells('salary open') },
    ]),
    [
      'a search of a hidden folder',
      { step: grep({ path: world.path('hr') }), check: tells('Airlock denied') },
    ],
    [
      'a listing',
      { step: own('Glob', { pattern: '**/*' }), check: tells(/^(?![^]*(pay\.csv|\.env))[^]*open\.txt/) },
    ],
  ];
}

function otherCases(world) {
  const cell = { cell_type: 'code', id: 'c1', metadata: {}, source: ['a'], outputs: [], execution_count: 1 };
  const notebook = { cells: [cell], metadata: {}, nbformat: 4, nbformat_minor: 5 };
  world.write({
    'n.ipynb': `${JSON.stringify(notebook, null, 1)}\n`,
    'last.txt': 'n=1\n',
    '~/mine': 'n=7\n',
  });
  const insertion = { cell_id: 'c1', new_source: 'x\ny', edit_mode: 'insert', cell_type: 'code' };
  let shown;
  return {
    'a file that it would ask about a second time': {
      step: write('.vscode/tasks.json', '{}'),
      answer: approve,
      check: () => expect(world.read('.vscode/tasks.json')).toBe('{}'),
    },
    'a notebook read': { step: { kind: 'read', path: 'n.ipynb' }, check: tells('c1') },
    'a notebook edit': {
      step: own('NotebookEdit', { notebook_path: world.path('n.ipynb'), ...insertion }),
      async answer(reviewer, review) {
        shown = (await reviewer.diff(review, 'n.ipynb')).after.text;
        await reviewer.approve(review);
      },
      check(told) {
        expect(told).toContain('Airlock has written it');
        expect(world.read('n.ipynb')).toBe(shown);
        expect(JSON.parse(shown).cells.map(({ source }) => source.join(''))).toEqual(['a', 'x\ny']);
      },
    },
    'an edit that is modified on the command line, after heartbeats': {
      step: edit('last.txt', 'n=1', 'n=5'),
      async answer(_reviewer, { id }) {
        await delay(1500);
        await world.airlock(['review', 'approve', id, '--replace', `last.txt=${world.path('~/mine')}`]);
      },
      check: tells(/updated successfully[^]*user modified[^]*-n=5\n\+n=7/),
    },
  };
}

describe('the published Claude Code CLI', () => {
  requires(claudeCode.needs());

  test('has each of its own tools governed, with a byte-order mark and CRLF in its settings', async () => {
    const settings = `\ufeff{\r\n  "permissions": ${JSON.stringify(PERMISSIONS)}\r\n}\r\n`;
    const rules = [{ name: 'hr', effect: 'deny', read: 'hr' }];
    const world = await useAgentWorld(claudeCode, { [claudeCode.settings]: settings }, rules);
    const listed = [searchCases, keepingCases, exactCases, mergeCases].flatMap((cases) => cases(world));
    const told = await runCases(claudeCode, world, {
      ...ownRuleCases,
      ...Object.fromEntries(listed),
      ...otherCases(world),
    });
    expect(told.join()).not.toContain('decoy');

    const exact = (await world.airlockJson(['trace'])).filter(
      ({ action, target }) => action === 'write' && /^f\d/.test(target),
    );
    expect(new Set(exact.map(({ outcome }) => outcome))).toEqual(new Set(['modified']));
    await world.airlock(['undo']);
    expect(world.read('last.txt')).toBe('n=1\n');
  });

  test('writes nothing where the hook crashes, is empty or is missing', async () => {
    const world = await useAgentWorld(claudeCode);
    const hook = join(world.airlockHome, 'bin', 'airlock-hook');
    const damages = [
      () => writeFileSync(hook, '#!/bin/sh\nkill -9 $$\n'),
      () => writeFileSync(hook, ''),
      () => rmSync(hook),
    ];
    // No daemon may start, since it would mend the launcher.
    damages[0]();
    const steps = damages.map((before) => ({ ...write('a.txt', 'x'), before }));
    const { told } = await claudeCode.run(world, steps, { permissive: true });
    expect(world.exists('a.txt')).toBe(false);
    expect(told).toEqual(steps.map(() => expect.stringContaining("Airlock's hook did not allow this call")));
  });

  test('is governed, or doctor says why not, where its settings have comments', async () => {
    const settings = '{\n  // mine\n  "model": "sonnet",\n}\n';
    const world = await useAgentWorld(claudeCode, { [claudeCode.settings]: settings, '.env': 'decoy' });
    const { told } = await claudeCode.run(world, [{ kind: 'read', path: '.env' }]);
    const [{ agents }] = await world.airlockJson(['doctor']);
    expect(agents[0].problems.length > 0).toBe(told[0].includes('decoy'));
  });
});
