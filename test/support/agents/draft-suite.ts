import { writeFileSync, renameSync } from 'node:fs';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { draftsOf, filesOf, inDraft } from '../drafts';
import { needs, requires } from '../machine';
import { useReviewer } from '../reviewer';
import { useTerminal } from '../tmux';
import { airlockBin } from '../world';
import type { Driver } from './driver';
import { useAgentWorld } from './suite';

const SERVER = `require('http').createServer((request, response) => response.end(require('fs').readFileSync('page.txt'))).listen(4321)`;
const FILES = {
  'a.txt': 'one\ntwo\nthree\nfour\nfive\n',
  'b.txt': 'n=1\n',
  'old.txt': 'to be renamed\n',
  'gone.txt': 'to be deleted\n',
  'page.txt': 'real page\n',
  'server.js': SERVER,
  'test.sh': 'grep -q n=2 b.txt && mkdir -p dist && echo built > dist/out && echo passed\n',
  '.gitignore': 'dist\n.env\n',
  '.env': 'needle=decoy\n',
};
/** An agent takes many steps before its one review. */
const TASK_MS = 300_000;
const shell = (command) => ({ kind: 'shell', command });
const edit = (path, from, to) => ({ kind: 'edit', path, from, to });
/** A change reaches a running server a moment after it reaches the draft. */
const fetchUntil = (text) =>
  shell(
    `for n in $(seq 200); do curl -s localhost:4321 | grep '${text}' | tr a-z A-Z | grep . && break; sleep 0.1; done`,
  );

async function useProject(driver) {
  const world = await useAgentWorld(driver, FILES);
  world.git('add', '-A');
  world.git('commit', '-qm', 'Start');
  return world;
}

/** Gives the next review, and fails with the agent's output if that ends first. */
export const nextReview = (reviewer, agent) =>
  Promise.race([
    reviewer.next(1, TASK_MS),
    agent.then((result) => Promise.reject(new Error(`it ended: ${JSON.stringify(result)}`))),
  ]);

/** Starts the agent in a draft on a terminal, and gives that once it takes a prompt. */
async function startOnTerminal(driver: Driver, world, steps) {
  const { prepare, without, with: more = [], screens } = driver.terminal;
  prepare?.(world);
  const terminal = await new Promise((resolve) => {
    function start(program, args, { env }) {
      const kept = args.filter((word) => ![...without, 'Do the task'].includes(word));
      resolve(useTerminal(world, [process.execPath, airlockBin, 'start', program, ...more, ...kept], env));
      return { done: new Promise((end) => onTestFinished(() => end({}))) };
    }
    void driver.run({ ...world, start }, steps);
  });
  for (const [shown, ...keys] of screens) {
    await terminal.shows(shown);
    for (const key of keys) terminal.press(key);
  }
  return terminal;
}

function mcpTest(driver: Driver) {
  test("uses the user's MCP servers, whose writes go to the draft too", async () => {
    const rules = [{ name: 'servers', effect: 'allow', tool: ['demo/*', 'my-notes/*'] }];
    const world = await useAgentWorld(driver, { 'notes.txt': 'real\n' }, rules, { wraps: true });
    const { told } = await driver.run(inDraft(world), [
      { kind: 'mcp', server: 'demo', tool: 'echo', args: { message: 'plain' } },
      edit('notes.txt', 'real', 'edited'),
      { kind: 'mcp', server: 'my-notes', tool: 'add', args: { text: 'added' } },
      { kind: 'read', path: 'notes.txt' },
    ]);
    expect([told[0], told[2], told[3]]).toEqual([
      expect.stringContaining('Echo: plain'),
      expect.stringMatching(/edited[^]*added/),
      expect.stringMatching(/edited[^]*added/),
    ]);
    expect(world.read('notes.txt')).toBe('real\n');
    const reviewer = await useReviewer(world);
    await reviewer.approve(await reviewer.next());
    expect(world.read('notes.txt')).toBe('edited\nadded\n');
  });
}

/** What every agent must do in a draft. */
export function draftSuite(driver: Driver) {
  describe(`${driver.name} in a draft`, { timeout: TASK_MS }, () => {
    requires(driver.needs(), needs.bubblewrap(), needs.program('tmux'));

    test('finishes its task unasked, mends it after a comment, and only then do its bytes land', async () => {
      const world = await useProject(driver);
      const reviewer = await useReviewer(world);
      function saveAsUser() {
        writeFileSync(world.path('saving'), 'one\ntwo\nthree\nfour\nmine\n');
        renameSync(world.path('saving'), world.path('a.txt'));
      }
      const steps = {
        edit: edit('a.txt', 'one', 'first'),
        again: edit('a.txt', 'first', 'needle'),
        create: { kind: 'write', path: 'new.txt', content: 'fresh needle\n' },
        sed: shell('sed -i s/1/2/ b.txt && mkdir src && mv old.txt src/renamed.txt && rm gone.txt'),
        read: { kind: 'read', path: 'src/renamed.txt' },
        search: { kind: 'search', pattern: 'needle' },
        subagent: driver.lacks?.includes('subagent')
          ? { kind: 'read', path: 'b.txt' }
          : { kind: 'subagent', steps: [{ kind: 'read', path: 'b.txt' }] },
        serve: shell('node server.js >/dev/null 2>&1 &'),
        served: fetchUntil('real page'),
        page: edit('page.txt', 'real page', 'drafted page'),
        servedAgain: fetchUntil('drafted page'),
        merged: { kind: 'read', path: 'a.txt', before: saveAsUser },
        tests: shell('sh test.sh'),
        end: { kind: 'end', text: 'All is done.' },
        mend: edit('new.txt', 'fresh needle', 'mended'),
      };
      const agent = driver.run(inDraft(world), Object.values(steps));

      const review = await nextReview(reviewer, agent);
      expect(world.git('status', '--short', '--ignored')).toBe(' M a.txt\n!! .env\n');
      expect(filesOf(review)).toEqual([
        'create new.txt',
        'create src/renamed.txt',
        'delete gone.txt',
        'delete old.txt',
        'modify a.txt',
        'modify b.txt',
        'modify page.txt',
      ]);
      expect(await draftsOf(world)).toMatchObject([
        { id: review.draft, agent: driver.name, task: 'Do the task' },
      ]);
      expect(review.turn).toMatchObject({ prompts: ['Do the task'], ranAfterLastEdit: true, round: 1 });
      expect(review.turn.closing).toContain('All is done.');
      expect(review.turn.commands.at(-1)).toMatchObject({ text: 'sh test.sh', status: 0 });
      expect(
        await world.airlock(['review', 'revise', review.id, '--comment', 'new.txt:1=Say mended']),
      ).toMatchObject({ status: 0 });

      const second = await nextReview(reviewer, agent);
      expect(second.turn).toMatchObject({ prompts: ['Do the task'], ranAfterLastEdit: false, round: 2 });
      expect(second.files.filter((file) => file.sinceLastRound !== 'same')).toMatchObject([
        { path: 'new.txt', sinceLastRound: 'changed' },
      ]);
      expect(world.exists('new.txt')).toBe(false);
      await reviewer.approve(second);
      const { told: all, status } = await agent;
      const told = Object.fromEntries(Object.keys(steps).map((name, at) => [name, all[at]]));
      expect(told).toMatchObject({
        read: expect.stringContaining('to be renamed'),
        search: expect.stringContaining('fresh needle'),
        subagent: expect.stringContaining('n=2'),
        servedAgain: expect.stringContaining('DRAFTED PAGE'),
        merged: expect.stringMatching(/needle[^]*mine/),
        tests: expect.stringContaining('passed'),
        end: expect.stringContaining('new.txt:1 (`fresh needle`): Say mended'),
      });
      expect(all.join('\n')).not.toContain('decoy');
      expect(['a.txt', 'b.txt', 'new.txt', 'src/renamed.txt', 'dist/out'].map(world.read)).toEqual([
        'needle\ntwo\nthree\nfour\nmine\n',
        'n=2\n',
        'mended\n',
        'to be renamed\n',
        'built\n',
      ]);
      expect([status, world.exists('old.txt'), world.exists('gone.txt'), await draftsOf(world)]).toEqual([
        0,
        false,
        false,
        [],
      ]);
      expect((await world.airlock(['trace', 'verify'])).status).toBe(0);
    });

    if (!driver.lacks?.includes('mcp')) mcpTest(driver);

    test('hears with the next prompt, and only then, what was sent back after its turn had ended', async () => {
      const world = await useProject(driver);
      const steps = [shell('echo more >> b.txt'), { kind: 'end', text: 'All is done.' }, shell('cat b.txt')];
      await driver.run(inDraft(world), steps);
      const [{ id }] = await world.airlockJson(['review', 'list']);
      await world.airlock(['review', 'revise', id, '--comment', 'b.txt:2=Say less']);
      const { told } = await driver.run(inDraft(world), steps, { args: driver.resume });
      expect(told[1]).toMatch(/sent your draft back[^]*Say less/);
      expect(told[2]).toContain('more');
      expect(told[2]).not.toContain('Say less');
    });

    test('keeps its draft on a terminal through Esc and /clear, and goes on when that is sent back', async () => {
      const world = await useProject(driver);
      const reviewer = await useReviewer(world);
      const steps = [
        shell('echo more >> b.txt'),
        { kind: 'end', text: 'All is done.' },
        shell('echo mended >> b.txt'),
      ];
      const terminal = await startOnTerminal(driver, world, steps);
      const textIn = async (review) => (await reviewer.diff(review, 'b.txt')).after.text;
      const waiting = async () => textIn(await reviewer.next()).catch(() => 'It has just been replaced.');
      await terminal.type('Do the task');
      expect(await waiting()).toBe('n=1\nmore\n');
      const { interrupt = ['Escape', /interrupted|cancelled/i] } = driver.terminal;
      await terminal.shows(interrupt ? /if this waits|waits-for-your-review/ : 'All is done');
      if (interrupt) {
        terminal.press(interrupt[0]);
        await terminal.shows(interrupt[1]);
      }

      await terminal.type(driver.terminal.clear ?? '/clear');
      await expect.poll(terminal.screen, { timeout: 60_000 }).not.toContain('All is done.');
      await terminal.type('Do it again');
      await expect.poll(waiting, { timeout: 60_000 }).toBe('n=1\nmore\nmore\n');
      await world.airlock(['review', 'revise', (await reviewer.next()).id, '--reason', 'Mend it']);
      const last = await reviewer.next();
      expect([last.turn.prompts, world.read('b.txt')]).toEqual([['Do the task', 'Do it again'], 'n=1\n']);
      await reviewer.approve(last);
      expect(world.read('b.txt')).toBe('n=1\nmore\nmore\nmended\n');
    });

    test('finds its draft again when it resumes, and has one review for its commit and one for its push', async () => {
      const world = await useProject(driver);
      world.git('init', '-q', '--bare', world.path('~/remote.git'));
      world.git('remote', 'add', 'origin', world.path('~/remote.git'));
      const steps = [
        edit('b.txt', 'n=1', 'n=2'),
        { kind: 'end', text: 'Half is done.' },
        shell('git switch -qc topic && git add -A && cat b.txt'),
        shell('git commit -qm Two && git push -q origin topic'),
      ];
      const first = await driver.run(inDraft(world), steps);
      expect([first.stderr, world.read('b.txt')]).toEqual([
        expect.stringContaining('nothing has landed'),
        'n=1\n',
      ]);
      expect((await draftsOf(world)).map(filesOf)).toEqual([['modify b.txt']]);

      const agent = driver.run(inDraft(world), steps, { args: driver.resume });
      const client = await world.connect();
      const waiting = async () =>
        (await client.request('review/list', {})).filter(({ warnings }) => warnings.length > 0);
      await Promise.race([
        vi.waitUntil(async () => (await waiting()).length > 0, { timeout: TASK_MS }),
        agent,
      ]);
      client.close();
      const reviewer = await useReviewer(world);
      const commit = await nextReview(reviewer, agent);
      expect([filesOf(commit), world.git('branch', '--show-current')]).toEqual([['modify b.txt'], 'main\n']);
      await reviewer.approve(commit);
      const push = await nextReview(reviewer, agent);
      expect(push).toMatchObject({ tool: 'git push', files: [] });
      await reviewer.approve(push);
      expect((await agent).told[2]).toContain('n=2');
      expect(world.git('--git-dir', world.path('~/remote.git'), 'show', 'topic:b.txt')).toBe('n=2\n');
      expect([world.git('status', '-sb'), await draftsOf(world)]).toEqual(['## topic\n', []]);
    });
  });
}
