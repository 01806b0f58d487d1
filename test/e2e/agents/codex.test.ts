import { readdirSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { describe, expect, test, vi } from 'vitest';
import { codex, typing } from '../../support/agents/codex';
import { agentSuite, approve, inScope, runCases, says, useAgentWorld } from '../../support/agents/suite';
import { runInThisProcess } from '../../support/in-process';
import { needs, requires } from '../../support/machine';
import { patchOf } from '../../support/patches';
import { replacing, useReviewer } from '../../support/reviewer';
import { useSite } from '../../support/servers';

agentSuite(codex);

const own = (tool, input) => ({ kind: 'tool', tool, input });
const exec = (cmd, more = {}) => own('exec_command', { cmd, yield_time_ms: 30_000, ...more });
const patch = (...lines) => own('apply_patch', patchOf(...lines));
const type = (chars, wait?) => ({ kind: 'tool', ...typing(chars, wait) });
const update = (path, from, to) => [`*** Update File: ${path}`, '@@', `-${from}`, `+${to}`];
const PIXEL =
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';

function patchCases(world) {
  return {
    'a patch of several files, one of them skipped': {
      step: patch(
        '*** Add File: added',
        '+new',
        ...update('updated', 'old', 'new'),
        ...update('skipped', 'old', 'new'),
        '*** Delete File: deleted',
        ...update('moved', 'old', 'new').toSpliced(1, 0, '*** Move to: sub/moved'),
      ),
      answer: (reviewer, review) => reviewer.approve(review, { skip: ['skipped'] }),
      check(told, review) {
        expect(review.files).toHaveLength(6);
        expect(['added', 'updated', 'sub/moved', 'skipped'].map(world.read).join('')).toBe(
          'new\nnew\nnew\nold\n',
        );
        expect(['deleted', 'moved'].map(world.exists)).toEqual([false, false]);
        expect(told).toMatch(/skipped did not land[^]*Success/);
      },
    },
    'a patch in a heredoc': {
      step: exec(`cd sub && apply_patch <<'EOF'\n${patchOf('*** Add File: here', '+theirs')}\nEOF\n`),
      answer: (reviewer, review) => reviewer.approve(review, replacing('sub/here', '$mine\n')),
      check(told) {
        expect(world.read('sub/here')).toBe('$mine\n');
        expect(told.match(/user modified|Success/g)).toEqual(['user modified', 'Success']);
      },
    },
    'a patch that does not fit': {
      step: patch(...update('updated', 'absent', 'x')),
      check: says(/does not fit/),
    },
    'a patch of a temporary file': {
      step: patch('*** Add File: /tmp/airlock-note', '+noted'),
      check: says(/Success/),
    },
    'a command that reads it': { step: exec('cat /tmp/airlock-note'), check: says(/noted/) },
    'an image': { step: own('view_image', { path: 'open.png' }), check: says(/input_image/) },
    'a hidden image': { step: own('view_image', { path: 'hr/face.png' }), check: says(/Airlock denied/) },
  };
}

function commandCases(world, site) {
  return {
    'an allowed fetch': { step: exec(`curl -sS --noproxy '' http://${site}/`), check: says(/hello/) },
    'a status, both streams and a folder': {
      step: exec('pwd; echo complaint >&2; exit 3', { workdir: 'sub' }),
      check: (told) => ['code 3', '/work/sub', 'complaint'].forEach((text) => expect(told).toContain(text)),
    },
    "a command that Codex's own rules forbid": {
      step: exec('ls && git gc --auto'),
      check: says(/own settings deny/),
    },
    'a command that asks Codex for more rights': {
      step: exec('cat src/.env; echo ran', {
        sandbox_permissions: 'require_escalated',
        justification: 'Why not',
      }),
      check: says(/Airlock denied/),
    },
    'and one that is allowed': {
      step: exec('grep -r decoy . || echo confined', {
        sandbox_permissions: 'require_escalated',
        justification: 'Why',
      }),
      check: says(/confined/),
    },
    'a search with its own ripgrep': {
      step: exec('rg --hidden new updated src'),
      check: says(/updated:new/),
    },
    'an MCP tool that Codex would ask about too': {
      step: { kind: 'mcp', server: 'demo', tool: 'toggle_subscriber_updates', args: {} },
      answer: approve,
      check: says(/Started/),
    },
    'a shell on a terminal': { step: exec('sh', { tty: true, yield_time_ms: 250 }), check: says(/running/) },
    'typing into it': {
      step: type('test -t 0 && echo typed > typed; grep -r decoy .; echo do"ne"; sleep 60\n', 3000),
      check(told) {
        expect(told).toContain('done');
        expect(told).not.toContain('=decoy');
      },
    },
    'an interrupt': { step: type('\x03', 250), check: says(/running/) },
    'leaving it': {
      step: type('exit\n'),
      answer(reviewer, review) {
        expect.soft(world.exists('typed')).toBe(false);
        return reviewer.approve(review);
      },
      check: () => expect(world.read('typed')).toBe('typed\n'),
    },
  };
}

describe('codex', () => {
  requires(codex.needs(), needs.bubblewrap(), needs.program('curl'));
  runInThisProcess();

  test('has its patches, images, rules and terminals governed, and nothing is left behind', async () => {
    const image = Buffer.from(PIXEL, 'base64');
    const files = {
      ...Object.fromEntries(['updated', 'skipped', 'deleted', 'moved'].map((name) => [name, 'old\n'])),
      'open.png': image,
      'hr/face.png': image,
      'src/.env': 'salary=decoy\n',
      '~/.codex/rules/mine.rules':
        'prefix_rule(pattern = ["git", ["gc", "prune"]], decision = "forbidden")\n',
    };
    const site = `127.0.0.1:${(await useSite()).port}`;
    const world = await useAgentWorld(codex, files, [
      { name: 'site', effect: 'allow', net: site },
      { name: 'hr', effect: 'deny', read: 'hr' },
      { name: 'shell', effect: 'allow', run: 'sh' },
    ]);
    expect(
      (await world.airlockJson(['doctor']))[0].agents.find(({ name }) => name === 'codex').problems,
    ).toEqual([]);
    await runCases(codex, world, { ...patchCases(world), ...commandCases(world, site) });
    await expect.poll(() => readdirSync(`${world.airlockHome}/sandboxes`)).toEqual([]);
  });

  test('in code mode has several reviews open at once, and hears of one that it walked away from', async () => {
    const world = await useAgentWorld(codex);
    const reviewer = await useReviewer(world);
    const adding = (name) => `tools.apply_patch(${JSON.stringify(patchOf(`*** Add File: ${name}`, '+x'))})`;
    const script = `text(await Promise.all([
      tools.exec_command({ cmd: 'sleep 1; echo x >> one', yield_time_ms: 30000 }),
      tools.exec_command({ cmd: 'sleep 1; echo x >> two', yield_time_ms: 30000 }),
    ]));
    text(await ${adding('three')})`;
    const leaving = `text(await tools.exec_command({ cmd: 'echo x >> late', yield_time_ms: 10000 }))`;
    const agent = codex.run(world, [own('exec', script), own('exec', leaving)], { model: 'gpt-6.2-sol' });

    await Promise.race([reviewer.next(2), agent.then(({ told }) => expect.fail(told.join()))]);
    for (const review of await reviewer.list()) await reviewer.approve(review);
    await reviewer.approve(await reviewer.next());
    const late = await reviewer.next();
    await delay(11_000);
    await reviewer.approve(late, replacing('late', 'mine\n'));
    const { told } = await agent;
    expect(['one', 'two', 'three', 'late'].map(world.read)).toEqual(['x\n', 'x\n', 'x\n', 'mine\n']);
    expect(told[1]).toMatch(/waiting for review[^]*earlier command[^]*\+mine/);
    expect(told[1]).not.toContain('>> one');
  });

  test('when read-only has even allowed changes reviewed, once, and keeps to its scope', async () => {
    const world = await useAgentWorld(codex, {}, [{ name: 'free', effect: 'allow', write: 'free' }]);
    const cases = {
      'a patch': { step: patch('*** Add File: free/a', '+a'), answer: approve, check: says(/Not an error/) },
      'a patch outside': { step: patch('*** Add File: other', '+a'), check: says(/outside the scope/) },
      'a command that reads': { step: exec('cat free/a free/a'), check: says(/a\na\n/) },
      'a command that writes': {
        step: exec('cp free/a free/b', {
          sandbox_permissions: 'require_escalated',
          justification: 'To write',
        }),
        answer: (reviewer, review) => reviewer.deny(review, 'only look'),
        check: (told) =>
          expect([told, world.exists('free/b')]).toEqual([expect.stringContaining('only look'), false]),
      },
    };
    const env = await inScope(world, { read: '**', write: 'free', run: '*' });
    await runCases(codex, world, cases, { sandbox: 'read-only', env });
  });

  test('at `checked` runs commands in its own sandbox, and their writes are reviewed and can be undone', async () => {
    const world = await useAgentWorld(codex, { kept: 'old\n' }, [
      { name: 'any', effect: 'allow', run: '*' },
      { name: 'locked', effect: 'deny', write: 'locked' },
    ]);
    await world.airlock(['daemon', 'stop']);
    world.env.AIRLOCK_LEVEL = 'checked';
    const reviewer = await useReviewer(world);
    const agent = codex.run(world, [
      exec('echo locked | xargs touch; truncate -s 1 kept; exit 3'),
      exec('cp kept approved'),
      exec('touch refused', { sandbox_permissions: 'require_escalated', justification: 'Why not' }),
      // The model does not wait for this one, so Codex reports no end of it.
      exec('touch left; sleep 60', { yield_time_ms: 250 }),
      { ...type('', 250), before: () => vi.waitUntil(() => world.exists('left'), 20_000) },
    ]);
    async function next(...paths) {
      const review = await Promise.race([
        reviewer.next(),
        agent.then(({ told }) => expect.fail(told.join())),
      ]);
      // With no sandbox, a command whose text names a write asks before it runs, too.
      if (review.files.length === 0) return reviewer.approve(review).then(() => next(...paths));
      expect(review.files.map(({ path }) => path)).toEqual(paths);
      return review;
    }
    await reviewer.deny(await next('kept'), 'not shorter');
    await reviewer.approve(await next('approved'));
    await reviewer.deny(await next('left'), 'not left');

    const { told } = await agent;
    expect(told[0]).toMatch(/wait for the user's review[^]*code 3/);
    expect(told.join()).toMatch(/locked was put back[^]*not shorter[^]*left was put back.*not left/);
    expect([world.read('kept'), world.read('approved')]).toEqual(['old\n', 'old\n']);
    expect(['locked', 'refused', 'left'].filter(world.exists)).toEqual([]);
    const calls = await world.airlockJson(['trace']);
    expect(calls.map(({ result, status }) => [result, status])).toEqual([
      ['partly-denied', 3],
      ['executed', 0],
      ['failed', null],
      ['partly-denied', null],
    ]);
    await world.airlock(['undo', calls[1].id]);
    expect(world.exists('approved')).toBe(false);
  });
});
