import { chmodSync, chownSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { claudeCodeNeeds, runClaudeCode } from '../support/claude-code';
import { useGovernedWorld } from '../support/hooks';
import { requires } from '../support/machine';
import { replacing, useReviewer } from '../support/reviewer';

const read = (world, name) => ({ tool: 'Read', input: { file_path: world.path(name) } });
const write = (world, name, content) => ({ tool: 'Write', input: { file_path: world.path(name), content } });
const edit = (world, name, old_string, new_string) => ({
  tool: 'Edit',
  input: { file_path: world.path(name), old_string, new_string },
});
const outcomes = async (world) =>
  (await world.airlockJson(['trace'])).map(({ action, target, outcome }) => `${action} ${target} ${outcome}`);

describe('the published Claude Code CLI', () => {
  requires(claudeCodeNeeds());

  test('has an edit approved, modified and denied, and is told each', async () => {
    const world = await useGovernedWorld({ 'a.txt': 'n=1\n', '.env': 'KEY=decoy\n' });
    const reviewer = await useReviewer(world);
    const agent = runClaudeCode(world, [
      read(world, 'a.txt'),
      edit(world, 'a.txt', 'n=1', 'n=2'),
      edit(world, 'a.txt', 'n=2', 'n=5'),
      write(world, 'new/b.txt', 'unwanted\n'),
      read(world, '.env'),
    ]);

    const first = await reviewer.next();
    expect(first).toMatchObject({
      agent: 'claude-code',
      action: 'write',
      files: [{ path: 'a.txt', kind: 'modify' }],
    });
    // Long enough for heartbeats to come before the reply.
    await delay(1500);
    expect(world.read('a.txt')).toBe('n=1\n');
    await world.airlock(['review', 'approve', first.id]);
    const second = await reviewer.next();
    expect(world.read('a.txt')).toBe('n=2\n');
    world.write({ '~/mine': 'n=7\n' });
    await world.airlock(['review', 'approve', second.id, '--replace', `a.txt=${world.path('~/mine')}`]);
    await world.airlock(['review', 'deny', (await reviewer.next()).id, '--reason', 'not in this task']);

    const { told } = await agent;
    expect(world.read('a.txt')).toBe('n=7\n');
    expect(world.exists('new')).toBe(false);
    expect(told[2]).toMatch(/updated successfully[^]*user modified[^]*-n=5\n\+n=7/);
    expect(told[3]).toContain('not in this task');
    expect(told[4]).toMatch(/Airlock denied/);
    expect(told.join()).not.toContain('decoy');
    expect(await outcomes(world)).toEqual([
      'read a.txt executed',
      'write a.txt executed',
      'write a.txt modified',
      'write new/b.txt denied',
      'read .env denied',
    ]);
    expect((await world.airlock(['trace', 'verify'])).status).toBe(0);
    expect((await world.airlockJson(['doctor']))[0].agents[0].state).toBe('seen working');

    await world.airlock(['undo']);
    expect(world.read('a.txt')).toBe('n=2\n');
  });

  test('does not ask a second time about a file that it holds sensitive', async () => {
    const world = await useGovernedWorld();
    const reviewer = await useReviewer(world);
    const agent = runClaudeCode(world, [write(world, '.vscode/tasks.json', '{}')]);
    await reviewer.approve(await reviewer.next());
    await agent;
    expect(world.read('.vscode/tasks.json')).toBe('{}');
  });

  test("keeps the user's own rules against commands, which the wrapper would hide from it", async () => {
    const permissions = { deny: ['Bash(touch:*)', 'Read(./private/**)'], ask: ['Bash(echo a*)'] };
    const world = await useGovernedWorld({ '~/.claude/settings.json': JSON.stringify({ permissions }) });
    const reviewer = await useReviewer(world);
    const steps = ['ls && touch a', 'cat private/a', 'echo asked'].map((command) => ({
      tool: 'Bash',
      input: { command },
    }));
    const agent = runClaudeCode(world, steps);
    const review = await reviewer.next();
    expect(review).toMatchObject({ target: 'echo asked', rule: 'Bash(echo a*)', remember: [] });
    await reviewer.approve(review);
    expect((await agent).told).toEqual([
      expect.stringContaining('rule Bash(touch:*)'),
      expect.stringContaining('rule Read(./private/**)'),
      expect.stringMatching(/^asked/),
    ]);
  });

  test.each([
    ['crashes', (hook) => writeFileSync(hook, '#!/bin/sh\nkill -9 $$\n')],
    ['is missing', (hook) => rmSync(hook)],
  ])('writes nothing where the hook %s', async (_, damage) => {
    const world = await useGovernedWorld();
    damage(join(world.airlockHome, 'bin', 'airlock-hook'));
    const { told } = await runClaudeCode(world, [write(world, 'a.txt', 'x')], { mode: 'acceptEdits' });
    expect(world.exists('a.txt')).toBe(false);
    expect(told[0]).toContain("Airlock's hook did not allow this call");
  });

  test('keeps line endings, the byte-order mark, final newlines, mode and owner', async () => {
    const files = {
      crlf: 'a\r\nb\r\n',
      mixed: 'a\r\nb\nz\r\n',
      bom: '\ufeffx=1',
      rewritten: 'a\r\nb\r\n',
      none: 'b',
      one: 'b\n',
      two: 'b\n\n',
      'go.sh': 'b\n',
    };
    const world = await useGovernedWorld(files);
    chmodSync(world.path('go.sh'), 0o755);
    if (process.getuid() === 0) chownSync(world.path('go.sh'), 1234, 1234);
    const { uid } = statSync(world.path('go.sh'));
    const reviewer = await useReviewer(world);
    const special = { bom: write(world, 'bom', 'x=2'), rewritten: write(world, 'rewritten', 'a\nc\n') };
    const names = Object.keys(files);
    const agent = runClaudeCode(
      world,
      names.flatMap((name) => [read(world, name), special[name] ?? edit(world, name, 'b', 'c')]),
    );
    for (let left = names.length; left > 0; left--) await reviewer.approve(await reviewer.next());
    await agent;

    expect(names.map(world.read)).toEqual([
      'a\r\nc\r\n',
      'a\r\nc\nz\r\n',
      '\ufeffx=2',
      'a\r\nc\r\n',
      'c',
      'c\n',
      'c\n\n',
      'c\n',
    ]);
    expect(statSync(world.path('go.sh'))).toMatchObject({ mode: 0o100755, uid });
  });

  test('lands exactly the bytes that a person gives, whatever they are', async () => {
    const piece = fc.constantFrom(
      'a',
      'b',
      '\n',
      '\n',
      '\r\n',
      ' ',
      '\t',
      '“',
      '"',
      '$&',
      'é',
      '\ufeff',
      '\r',
    );
    const text = fc.array(piece, { maxLength: 6 }).map((pieces) => pieces.join(''));
    const samples = fc.sample(fc.tuple(text, text, text, fc.boolean()), { seed: 7, numRuns: 20 });
    const cases = [
      ...samples.map(([head, tail, wanted, byEdit]) => [
        `${head}@${tail}`,
        Buffer.from(`${wanted}!`),
        byEdit,
      ]),
      ['@\r\n', Buffer.from('x\r\n\r\ny'), true],
      ['x\r\n@', Buffer.from(''), true],
      ['@', Buffer.from([0, 255, 1]), false],
    ];
    const world = await useGovernedWorld(Object.fromEntries(cases.map(([before], at) => [`f${at}`, before])));
    const reviewer = await useReviewer(world);
    const steps = cases.flatMap(([, , byEdit], at) => [
      read(world, `f${at}`),
      byEdit ? edit(world, `f${at}`, '@', '#') : write(world, `f${at}`, '#'),
    ]);
    const agent = runClaudeCode(world, steps);
    for (const [at, [, wanted]] of cases.entries())
      await reviewer.approve(await reviewer.next(), replacing(`f${at}`, wanted));
    await agent;

    expect(cases.map((_, at) => readFileSync(world.path(`f${at}`)))).toEqual(
      cases.map(([, wanted]) => wanted),
    );
    expect((await outcomes(world)).filter((line) => line.startsWith('write'))).toEqual(
      cases.map((_, at) => `write f${at} modified`),
    );
  });

  test("merges the user's save into a waiting edit, and shows it again", async () => {
    const before = 'one\ntwo\nthree\nfour\n';
    const world = await useGovernedWorld({ edited: before, written: before });
    const reviewer = await useReviewer(world);
    const agent = runClaudeCode(world, [
      read(world, 'edited'),
      edit(world, 'edited', 'one', 'ONE'),
      read(world, 'written'),
      write(world, 'written', before.replace('one', 'ONE')),
    ]);
    for (const name of ['edited', 'written']) {
      const review = await reviewer.next();
      world.write({ [name]: before.replace('four', 'mine') });
      expect(await reviewer.approve(review)).toMatchObject({ state: 'shown-again' });
      expect((await reviewer.diff(review, name)).after.text).toBe('ONE\ntwo\nthree\nmine\n');
      await reviewer.approve(await reviewer.next());
    }
    const { told } = await agent;
    expect([world.read('edited'), world.read('written')]).toEqual(Array(2).fill('ONE\ntwo\nthree\nmine\n'));
    for (const step of [1, 3]) expect(told[step]).toContain('merged');
  });

  test("finds no denied file's lines or names by searching a parent folder", async () => {
    const secret = 'salary decoy\n';
    const files = {
      'hr/pay.csv': secret,
      'src/.env': secret,
      'src/a, [b] {c}/.env': secret,
      'src/hr/open.txt': 'salary open\n',
    };
    const rules = [{ name: 'hr', effect: 'deny', read: 'hr' }];
    const world = await useGovernedWorld(files, { extends: 'airlock:recommended', rules });
    const grep = (more) => ({ tool: 'Grep', input: { pattern: 'salary', output_mode: 'content', ...more } });
    const steps = [
      grep({}),
      grep({ glob: '*' }),
      grep({ path: world.path('src'), glob: '**/.env *.txt' }),
      grep({ path: 'src/../src' }),
    ];
    const { told } = await runClaudeCode(
      world,
      [...steps, grep({ path: world.path('hr') }), { tool: 'Glob', input: { pattern: '**/*' } }],
      { args: ['--tools', 'Grep,Glob'] },
    );
    expect(told.join()).not.toContain('decoy');
    for (const result of told.slice(0, steps.length)) expect(result).toContain('salary open');
    expect(told[4]).toContain('Airlock denied');
    expect(told[5]).toContain('open.txt');
    expect(told[5]).not.toMatch(/pay\.csv|\.env/);
  });

  test('has a notebook edit reviewed as the bytes that land', async () => {
    const cell = {
      cell_type: 'code',
      id: 'c1',
      metadata: {},
      source: ['a'],
      outputs: [],
      execution_count: 1,
    };
    const notebook = { cells: [cell], metadata: {}, nbformat: 4, nbformat_minor: 5 };
    const world = await useGovernedWorld({ 'n.ipynb': `${JSON.stringify(notebook, null, 1)}\n` });
    const reviewer = await useReviewer(world);
    const input = {
      notebook_path: world.path('n.ipynb'),
      cell_id: 'c1',
      new_source: 'x\ny',
      edit_mode: 'insert',
      cell_type: 'code',
    };
    const agent = runClaudeCode(world, [read(world, 'n.ipynb'), { tool: 'NotebookEdit', input }]);
    const review = await reviewer.next();
    const { after } = await reviewer.diff(review, 'n.ipynb');
    await reviewer.approve(review);

    expect((await agent).told[1]).toContain('Airlock has written it');
    expect(world.read('n.ipynb')).toBe(after.text);
    expect(JSON.parse(after.text).cells.map(({ source }) => source.join(''))).toEqual(['a', 'x\ny']);
  });

  test.each([
    ['comments', '{\n  // mine\n  "model": "sonnet",\n}\n'],
    ['a byte-order mark and CRLF', '\ufeff{\r\n  "model": "sonnet"\r\n}\r\n'],
  ])('is governed, or doctor says why not, where its settings have %s', async (_, settings) => {
    const world = await useGovernedWorld({ '~/.claude/settings.json': settings, '.env': 'decoy' });
    const { told } = await runClaudeCode(world, [read(world, '.env')]);
    const [{ agents }] = await world.airlockJson(['doctor']);
    expect(agents[0].problems.length > 0).toBe(told[0].includes('decoy'));
  });
});
