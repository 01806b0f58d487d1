// Below `staged` a command writes to the real files, and so does the person who works beside it.
import { renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { describe, expect, it, vi } from 'vitest';
import { needs, requires } from '../../support/machine';
import { useReviewer } from '../../support/reviewer';
import { airlockBin, useWorld } from '../../support/world';

const LINES = Array.from({ length: 9 }, (_, index) => `line ${index + 1}\n`).join('');
/** Says that it has got this far, and goes on once its input ends. */
const PAUSE = 'echo paused; cat >/dev/null';

async function setUp(level, policy = {}) {
  const world = useWorld({
    'a.txt': LINES,
    'mine.txt': 'old\n',
    '.gitignore': 'signals\n',
    'signals/none': '',
  });
  const rules = [
    { name: 'locks', effect: 'deny', write: '**/*.lock' },
    { name: 'signals', effect: 'allow', write: 'signals' },
  ];
  const text = JSON.stringify({ version: 1, extends: 'airlock:recommended', rules, ...policy });
  world.write({ [join(world.airlockHome, 'policy.yaml')]: text });
  world.git('add', '-A');
  world.git('commit', '-qm', 'first');
  world.env.AIRLOCK_LEVEL = level;
  let reviewer = await useReviewer(world);
  const ask = (method, params = {}) => reviewer.client.request(method, params);
  const folder = world.workspace;
  const open = async () => (await ask('session/start', { folder, agent: 'terminal' })).session;
  const session = await open();
  const until = (found) => vi.waitUntil(found, { timeout: 30_000, interval: 15 });

  /** Resolves once the command has paused or ended. At `checked` its start is approved first. */
  async function start(script, inSession = session) {
    const args = [airlockBin, 'run', '--session', inSession, '--', 'bash', '-c', script];
    const running = world.start(process.execPath, args, { input: null });
    await until(async () => {
      const waiting = await reviewer.list();
      for (const review of waiting.filter(({ files }) => files.length === 0)) await reviewer.approve(review);
      return running.output.stdout.includes('paused') || running.child.exitCode !== null;
    });
    return { done: running.done, goOn: () => void running.child.stdin.end() };
  }
  const wrote = (...writes) => ask('client/wrote', { writes });
  return {
    ...world,
    session,
    ask,
    open,
    start,
    until,
    wrote,
    next: () => reviewer.next(),
    approve: (review) => reviewer.approve(review),
    deny: (review) => reviewer.deny(review),
    kept: () => reviewer.list(true),
    waiting: () => reviewer.list(),
    log: () => world.git('log', '--format=%s'),
    alerts: async (kind) =>
      (await ask('trace/alerts', { folder, session }))
        .find((group) => group.kind === kind)
        ?.messages.join('\n'),
    async saveInEditor(name, content) {
      const before = Buffer.from(world.read(name)).toString('base64');
      world.write({ [name]: content });
      await wrote({ kind: 'save', path: world.path(name), before, text: content });
    },
    async crash() {
      process.kill((await ask('daemon/status')).pid, 'SIGKILL');
      await reviewer.client.closed;
      reviewer = await useReviewer(world);
    },
  };
}

const marks = ({ files }) => files.map(({ path, mayBeYours }) => path + (mayBeYours ? '?' : ''));

describe.each([
  ['checked', false],
  ['confined', needs.bubblewrap()],
])('at level %s', (level, unmet) => {
  requires(unmet);

  it.each(['deny', 'undo'])(
    "leaves what the user stages and tags beside the agent's git, after %s",
    async (answer) => {
      const world = await setUp(level);
      const abandoned = world.git('commit-tree', 'HEAD^{tree}', '-m', 'abandoned').trim();
      const command = await world.start(`sed -i 1d a.txt; git gc -q --prune=now; ${PAUSE}`);
      await world.saveInEditor('mine.txt', 'edited\n');
      world.git('add', 'mine.txt');
      world.git('tag', 'mine');
      command.goOn();
      await (answer === 'deny' ? world.deny : world.approve)(await world.next());
      await command.done;
      if (answer === 'undo') await world.ask('changes/undo', { folder: world.workspace });
      expect([world.git('status', '--short'), world.git('tag')]).toEqual(['M  mine.txt\n', 'mine\n']);
      expect(world.git('cat-file', '-t', abandoned)).toBe('commit\n');
    },
  );

  it('waits for the report of a save that was under way when the command ended', async () => {
    const world = await setUp(level);
    const command = await world.start(`echo x >made.txt; ${PAUSE}`);
    const path = world.path('mine.txt');
    await world.wrote({ kind: 'saving', path });
    world.write({ 'mine.txt': 'edited\n' });
    command.goOn();
    // The editor is slow, as on a busy machine.
    await delay(1000);
    await world.wrote({ kind: 'save', path, text: 'edited\n' });
    const review = await world.next();
    expect(review.files).toMatchObject([{ path: 'made.txt' }]);
    await world.deny(review);
    await command.done;
  });

  it("leaves the user's edits and commits when the agent quits, and puts back only what is critical", async () => {
    const world = await setUp(level);
    const command = await world.start('echo paused; sleep 600');
    world.write({ 'mine.txt': 'edited\n', 'new.txt': 'new\n' });
    world.git('add', '-A');
    world.git('commit', '-qm', 'mine');
    world.write({ 'a.txt': 'not committed\n', '.vscode/tasks.json': '{}', 'x.lock': 'x' });
    await world.ask('session/end', { session: world.session });
    await command.done;

    expect([world.log(), world.git('status', '--short')]).toEqual(['mine\nfirst\n', ' M a.txt\n']);
    expect(await world.alerts('unreviewed-writes')).toMatch(/a\.txt, mine\.txt, new\.txt .* may be yours/);
    expect(await world.alerts('put-back')).toMatch(/x\.lock[^]*tasks\.json/);
    expect(await world.ask('changes/list', { folder: world.workspace })).toEqual([]);
    for (const kept of await world.kept()) await world.approve(kept);
    expect([world.read('.vscode/tasks.json'), world.read('x.lock')]).toEqual(['{}', 'x']);
  });

  it('finds what a process writes after its command has ended', async () => {
    const world = await setUp(level);
    const late = 'until [ -e signals/go ]; do sleep 0.05; done; echo x >late.txt';
    await (
      await world.start(`(${late}) >/dev/null 2>&1 &`)
    ).done;
    world.write({ 'signals/go': '' });
    const review = await world.next();
    expect(marks(review)).toEqual(['late.txt?']);
    await world.deny(review);
    await world.until(() => !world.exists('late.txt'));
  });
});

describe('beside a command that writes in place', () => {
  it('a reported save is left out of the review and survives a denial, and any other is marked and kept', async () => {
    const world = await setUp('checked');
    const command = await world.start(`echo agent >>a.txt; ${PAUSE}`);
    await world.saveInEditor('mine.txt', 'saved\n');
    await world.saveInEditor('a.txt', world.read('a.txt').replace('line 1', 'user'));
    world.write({ 'other.txt': 'from another editor\n' });
    command.goOn();
    const review = await world.next();
    expect(marks(review)).toEqual(['a.txt', 'other.txt?']);
    expect((await world.airlock(['review', 'show', review.id])).stdout).toContain('other.txt (may be yours)');
    await world.deny(review);
    await command.done;
    expect([world.read('a.txt'), world.read('mine.txt'), world.exists('other.txt')]).toEqual([
      LINES.replace('line 1', 'user'),
      'saved\n',
      false,
    ]);
    await world.approve((await world.kept())[0]);
    expect(world.read('other.txt')).toBe('from another editor\n');
  });

  it('undo leaves what the editor saved, created, renamed and deleted, and what the user committed', async () => {
    const world = await setUp('checked', { defaults: { write: 'allow' } });
    world.write({ 'dir/moved.txt': 'moved\n', 'gone.txt': 'gone\n' });
    const command = await world.start(`echo agent >>a.txt; ${PAUSE}`);
    await world.saveInEditor('mine.txt', 'saved\n');
    world.write({ '.gitignore': 'signals\nmore\n' });
    world.git('commit', '-qm', 'mine', 'mine.txt', '.gitignore');
    world.write({ 'made/new.lock': '' });
    renameSync(world.path('dir'), world.path('folder'));
    rmSync(world.path('gone.txt'));
    await world.wrote(
      { kind: 'create', path: world.path('made/new.lock') },
      { kind: 'move', from: world.path('dir'), path: world.path('folder') },
      { kind: 'delete', path: world.path('gone.txt') },
    );
    command.goOn();
    expect(await command.done).toMatchObject({ status: 0, stderr: '' });
    expect((await world.ask('changes/undo', { folder: world.workspace })).paths).toEqual(['a.txt']);
    expect([world.log(), world.git('status', '--short')]).toEqual([
      'mine\nfirst\n',
      '?? folder/\n?? made/\n',
    ]);
  });

  it.each([
    ['commit', [['commit', '-qm', 'mine', 'mine.txt']]],
    [
      'commit and gc',
      [
        ['commit', '-qm', 'mine', 'mine.txt'],
        ['gc', '-q', '--prune=now'],
      ],
    ],
    [
      'switch',
      [
        ['switch', '-qc', 'topic'],
        ['commit', '-qm', 'mine', 'mine.txt'],
      ],
    ],
  ])("a denial leaves the user's %s, though the command ran git too", async (_, steps) => {
    const world = await setUp('checked');
    const command = await world.start(`git commit -qm theirs --allow-empty; echo agent >>a.txt; ${PAUSE}`);
    world.write({ 'mine.txt': 'committed\n' });
    for (const args of steps) world.git(...args);
    command.goOn();
    await world.deny(await world.next());
    expect((await command.done).stderr).toContain('a.txt was put back');
    expect([world.log(), world.git('status', '--short')]).toEqual(['mine\ntheirs\nfirst\n', '']);
  });

  it("a denial takes back the command's own commit, and a timeout does not", async () => {
    const script = `echo agent >>a.txt; git commit -qam theirs; ${PAUSE}`;
    const denied = await setUp('checked');
    const first = await denied.start(script);
    first.goOn();
    await denied.deny(await denied.next());
    await first.done;
    expect([denied.log(), denied.git('status', '--short')]).toEqual(['first\n', '']);

    const rules = [{ name: 'programs', effect: 'allow', run: ['bash', 'git', 'echo', 'cat'] }];
    const expired = await setUp('checked', { rules, review: { timeout: '2s' } });
    const second = await expired.start(script);
    second.goOn();
    expect((await second.done).stderr).toMatch(/a\.txt was not approved, and stays.*expired/);
    expect([expired.log(), expired.git('status', '--short')]).toEqual(['theirs\nfirst\n', '']);
  });

  it('with no answer, destroyed objects come back, and a dropped branch is named but not restored', async () => {
    const world = await setUp('checked');
    const wip = world.git('commit-tree', '-m', 'wip', 'HEAD^{tree}').trim();
    world.git('branch', 'wip', wip);
    const command = await world.start(`git branch -D wip; git gc -q --prune=now; ${PAUSE}`);
    await world.ask('session/end', { session: world.session });
    await command.done;
    expect([world.git('cat-file', '-t', wip), world.git('branch', '--list', 'wip')]).toEqual([
      'commit\n',
      '',
    ]);
    expect(await world.alerts('unreviewed-writes')).toContain(wip.slice(0, 12));
  });

  it.each(['freeze', 'crash'])('a %s during the review puts back only what is critical', async (event) => {
    const world = await setUp('checked');
    const command = await world.start(`echo {} >.mcp.json; ${PAUSE}`);
    world.write({ 'mine.txt': 'edited\n' });
    command.goOn();
    await world.next();
    await (event === 'crash' ? world.crash() : world.ask('session/freeze', { session: world.session }));
    await command.done;
    expect([world.read('mine.txt'), world.exists('.mcp.json')]).toEqual(['edited\n', false]);
    expect(await world.kept()).toMatchObject([{ files: [{ path: '.mcp.json' }] }]);
    expect(await world.alerts('unreviewed-writes')).toContain('mine.txt');
  });

  it("another session's changes, which wait for their own review, are not asked about twice", async () => {
    const world = await setUp('checked');
    const slow = await world.start(`${PAUSE}; echo slow >slow.txt`);
    const quick = await world.start(`echo quick >quick.txt; ${PAUSE}`, await world.open());
    quick.goOn();
    await world.next();
    slow.goOn();
    await world.until(async () => (await world.waiting()).length === 2);
    expect((await world.waiting()).map(marks)).toEqual([['quick.txt'], ['slow.txt']]);
  });

  it('a server that runs on brings no review of ordinary files, but the person is told of them', async () => {
    const world = await setUp('checked');
    await (
      await world.start('sleep 600 >/dev/null 2>&1 &')
    ).done;
    world.write({ 'mine.txt': 'edited\n' });
    expect(await (await world.start('true')).done).toMatchObject({ status: 0 });
    expect(await world.until(() => world.alerts('unreviewed-writes'))).toContain('mine.txt');
    expect([await world.waiting(), world.read('mine.txt')]).toEqual([[], 'edited\n']);
  });
});

describe('at level staged', () => {
  requires(needs.bubblewrap());

  it('what a surviving process wrote is reviewed when it ends, or kept when its session does', async () => {
    const world = await setUp('staged');
    const after = (name) => `until [ -e signals/${name} ]; do sleep 0.05; done; echo x >${name}.txt`;
    await (
      await world.start(`(${after('late')}) &`)
    ).done;
    world.write({ 'signals/late': '' });
    await world.approve(await world.next());
    expect(world.read('late.txt')).toBe('x\n');

    await (
      await world.start(`(${after('last')}; touch /tmp/done; sleep 600) &`)
    ).done;
    world.write({ 'signals/last': '' });
    await (
      await world.start('until [ -e /tmp/done ]; do sleep 0.05; done')
    ).done;
    await world.ask('session/end', { session: world.session });
    expect(await world.kept()).toMatchObject([{ files: [{ path: 'last.txt' }] }]);
    expect(await world.alerts('unreviewed-writes')).toContain('last.txt');
  });
});
