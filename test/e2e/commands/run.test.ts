import { lstatSync, readFileSync, readlinkSync, rmSync, symlinkSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { SHORT_TIMEOUT_MS } from '../../support/agents/driver';
import { claudeCodeNeeds, runClaudeCode } from '../../support/claude-code';
import { callTool, useGovernedWorld } from '../../support/hooks';
import { giveDaemonItsOwnProcess, runInThisProcess } from '../../support/in-process';
import { needs, requires } from '../../support/machine';
import { replacing, useReviewer } from '../../support/reviewer';
import { airlockBin, useWorld } from '../../support/world';

runInThisProcess();

const sh = (world, script, options?) => world.airlock(['run', '--', 'sh', '-c', script], options);
const recommended = (...rules) => ({ extends: 'airlock:recommended', rules });

async function reviewed(files, script, policy?) {
  const world = await useGovernedWorld(files, policy);
  const reviewer = await useReviewer(world);
  const run = sh(world, script);
  return { world, reviewer, run, review: await reviewer.next() };
}

describe('airlock run', () => {
  requires(needs.bubblewrap());

  test('passes input, output, arguments and the status, with no policy at all', async () => {
    const world = useWorld();
    const input = 'x'.repeat(3_000_000);
    expect(await sh(world, 'cat; echo oops >&2; exit 3', { input })).toEqual({
      status: 3,
      signal: null,
      stdout: input,
      stderr: 'oops\n',
    });
    expect((await world.airlock(['run', 'printf', '%s|', '--strict', 'a b', '$HOME'])).stdout).toBe(
      '--strict|a b|$HOME|',
    );
    expect((await world.airlock(['run', '--', 'no-such-program'])).status).toBe(127);
    expect(await world.airlock(['run', '--', 'cat', '.env'])).toMatchObject({
      status: 77,
      stderr: expect.stringContaining('denied'),
    });
    expect((await world.airlock(['run', '--session', 'none', '--', 'true'])).status).toBe(125);
    expect((await world.airlock(['run'])).status).toBe(2);
  });

  test('streams output as it comes, and passes signals on', async () => {
    const world = useWorld();
    const script = 'trap "echo caught; exit 9" TERM; echo ready; while :; do sleep 0.1; done';
    const { child, output, done } = world.start(process.execPath, [
      airlockBin,
      'run',
      '--',
      'sh',
      '-c',
      script,
    ]);
    await expect.poll(() => output.stdout).toBe('ready\n');
    child.kill('SIGTERM');
    expect(await done).toMatchObject({ status: 9, stdout: 'ready\ncaught\n' });
  });

  test('every kind of change waits in one review, with a choice per file, and is undone as one', async () => {
    const files = {
      'edit.txt': 'n=1\n',
      'mine.txt': 'n=1\n',
      'gone.txt': 'x',
      'old.txt': 'moved',
      'go.sh': '',
    };
    const script = `sed -i s/1/5/ edit.txt mine.txt; rm gone.txt; mv old.txt new.txt; chmod +x go.sh; ln -s go.sh link
      mkdir -p gen/a skip; printf '\\0\\377' > gen/a/bin; echo > skip/file; touch edit.txt .gitignore; mkdir out; echo > out/x`;
    const { world, reviewer, run, review } = await reviewed({ ...files, '.gitignore': 'out\n' }, script);
    expect(
      review.files.map(({ kind, path, renamedFrom }) => [path, kind, renamedFrom].join(' ').trim()).sort(),
    ).toEqual([
      'edit.txt modify',
      'gen/a/bin create',
      'go.sh modify',
      'gone.txt delete',
      'link create',
      'mine.txt modify',
      'new.txt create old.txt',
      'old.txt delete',
      'skip/file create',
    ]);
    expect((await world.airlock(['review', 'show', review.id])).stdout).toMatch(
      /modify edit.txt\n@@[^]*mode 755/,
    );
    expect([world.read('edit.txt'), world.exists('gen'), world.exists('out/x')]).toEqual([
      'n=1\n',
      false,
      true,
    ]);

    await reviewer.approve(review, { ...replacing('mine.txt', 'n=7\n'), skip: ['skip/file'] });
    const { status, stderr } = await run;
    expect(status).toBe(77);
    expect(stderr).toMatch(/-n=5\n\+n=7[^]*skip\/file did not land/);
    expect(['edit.txt', 'mine.txt', 'new.txt'].map(world.read)).toEqual(['n=5\n', 'n=7\n', 'moved']);
    expect(['gone.txt', 'old.txt', 'skip'].some(world.exists)).toBe(false);
    expect([...readFileSync(world.path('gen/a/bin'))]).toEqual([0, 255]);
    expect([readlinkSync(world.path('link')), lstatSync(world.path('go.sh')).mode & 0o777]).toEqual([
      'go.sh',
      0o755,
    ]);
    const [call] = await world.airlockJson(['trace']);
    expect(call).toMatchObject({ action: 'run', level: 'staged', outcome: 'modified' });
    expect(Object.fromEntries(call.accesses.map(({ target, outcome }) => [target, outcome]))).toMatchObject({
      'edit.txt': 'executed',
      'mine.txt': 'modified',
      'skip/file': 'denied',
      'out/x': 'executed',
    });

    expect((await world.airlock(['undo'])).status).toBe(0);
    expect(Object.keys(files).map(world.read)).toEqual(Object.values(files));
    expect(['gen', 'out', 'link', 'new.txt'].some(world.exists)).toBe(false);
  });

  test('a denied path does not land beside an allowed one, whatever wrote it', async () => {
    const rules = [{ name: 'schemas', effect: 'deny', write: 'svc/*/schema.sql' }];
    const world = await useGovernedWorld(
      { 'svc/a/x': '' },
      { ...recommended(...rules), defaults: { write: 'allow' } },
    );
    const { status, stderr } = await sh(world, 'cd svc/a; touch schema.sql other.sql');
    expect([status, world.exists('svc/a/schema.sql'), world.exists('svc/a/other.sql')]).toEqual([
      77,
      false,
      true,
    ]);
    expect(stderr).toMatch(/svc\/a\/schema.sql did not land.*rule schemas/);
  });

  test('a new git hook or editor task gets a critical review, even where writes are allowed', async () => {
    const policy = { ...recommended(), defaults: { write: 'allow' } };
    for (const path of ['.git/hooks/pre-commit', '.vscode/tasks.json']) {
      const { world, reviewer, run, review } = await reviewed(
        {},
        `mkdir -p $(dirname ${path}); echo x | tee ${path}`,
        policy,
      );
      expect(review).toMatchObject({ risk: 'critical', remember: [], files: [{ path, kind: 'create' }] });
      await reviewer.deny(review, 'no hooks');
      expect(await run).toMatchObject({ status: 77, stderr: expect.stringContaining('no hooks') });
      expect(world.exists(path)).toBe(false);
    }
  });

  test('a folder swapped for a link during the review does not redirect the write', async () => {
    const { world, reviewer, run, review } = await reviewed(
      { 'src/a': '', '~/outside/a': '' },
      'echo x > src/b',
    );
    rmSync(world.path('src'), { recursive: true });
    symlinkSync(world.path('~/outside'), world.path('src'));
    await expect(reviewer.approve(review)).rejects.toThrow(/replaced by a link/);
    await reviewer.deny(review);
    expect([(await run).status, world.exists('~/outside/b')]).toEqual([77, false]);
  });

  test("a staged commit lands whole, and never over the user's own commit", async () => {
    const world = await useGovernedWorld({ 'a.txt': '1\n' });
    world.git('add', '-A');
    world.git('commit', '-m', 'first');
    const reviewer = await useReviewer(world);
    const run = sh(world, 'echo 2 > a.txt; git commit -qam agent');
    const review = await reviewer.next();
    expect(review).toMatchObject({ whole: true, files: [{ path: 'a.txt' }] });
    await expect(reviewer.approve(review, { skip: ['a.txt'] })).rejects.toThrow(/whole or not at all/);

    world.git('commit', '--allow-empty', '-m', 'mine');
    await expect(reviewer.approve(review)).rejects.toThrow(/changed meanwhile/);
    expect((await run).status).toBe(77);
    expect([world.git('log', '--format=%s'), world.read('a.txt')]).toEqual(['mine\nfirst\n', '1\n']);
    world.git('fsck');
  });

  test('a file that the user saves while the command runs comes up as a conflict', async () => {
    const world = await useGovernedWorld({ 'a.txt': 'old\n' });
    const reviewer = await useReviewer(world);
    const args = [airlockBin, 'run', '--', 'sh', '-c', 'echo agent > a.txt; echo written; read line'];
    const { child, output, done } = world.start(process.execPath, args, { input: null });
    await expect.poll(() => output.stdout).toBe('written\n');
    world.write({ 'a.txt': 'mine\n' });
    child.stdin.end('\n');
    const review = await reviewer.next();
    expect(review.files).toMatchObject([{ path: 'a.txt', kind: 'modify', conflict: true }]);
    await reviewer.approve(review, { skip: ['a.txt'] });
    expect([(await done).status, world.read('a.txt')]).toEqual([77, 'mine\n']);
  });

  test('a command can be edited before it runs, and is judged again', async () => {
    const rules = [
      { name: 'greet', effect: 'ask', run: 'echo hello' },
      { name: 'never', effect: 'deny', run: 'date' },
    ];
    const { reviewer, run, review } = await reviewed({}, 'echo hello', recommended(...rules));
    await expect(reviewer.approve(review, { command: 'date' })).rejects.toThrow(/never/);
    await reviewer.approve(review, { command: 'echo bye' });
    expect(await run).toMatchObject({
      status: 0,
      stdout: 'bye\n',
      stderr: expect.stringContaining('echo bye'),
    });
  });

  test('`reveal` shows a hidden file to its command alone, and keeps its values out of the output', async () => {
    const files = {
      '.env.local': '\ufeffPLAIN="decoy-value"\r\n',
      'serve.sh': 'cat .env.local; wc -c < .env.local; cp .env.local copy.txt',
    };
    const rule = { name: 'serve', effect: 'allow', run: 'sh serve.sh', reveal: '.env.local' };
    const world = await useGovernedWorld(files, { ...recommended(rule), defaults: { write: 'allow' } });
    expect((await world.airlock(['run', '--', 'sh', 'serve.sh'])).stdout).toBe(
      '\ufeffPLAIN="[redacted]"\r\n24\n',
    );
    expect((await world.airlock(['run', '--', 'bash', 'serve.sh'])).stderr).toContain('No such file');
    expect(await sh(world, 'sh serve.sh | rev')).toMatchObject({
      status: 77,
      stderr: expect.stringContaining('on its own'),
    });
    expect((await world.airlock(['trace', 'export'])).stdout).not.toContain('decoy-value');
  });

  test("a session's commands share their temporary files, which go when it ends", async () => {
    const world = useWorld();
    const [{ id }] = await world.airlockJson(['session', 'start', '--task', 'tidy']);
    const inSession = (script) => world.airlock(['run', '--session', id, '--', 'sh', '-c', script]);
    await inSession('echo kept > /tmp/note');
    expect((await inSession('cd /tmp; cat $(echo note)')).stdout).toBe('kept\n');
    expect((await sh(world, 'test -e /tmp/note')).status).toBe(1);
    expect(await world.airlockJson(['session', 'list'])).toMatchObject([{ id, task: 'tidy' }]);
    expect((await world.airlock(['session', 'end', id])).status).toBe(0);
    expect((await inSession('true')).status).toBe(125);
  });

  test('a review outlives the agent that stopped waiting, and its next call waits and is told', async () => {
    const world = await useGovernedWorld({ 'a.txt': '1' });
    const reviewer = await useReviewer(world);
    const { input } = await callTool(world, 'Bash', { command: 'echo 2 > a.txt' });
    const { child, done } = world.start('bash', ['-c', input.command], { detached: true });
    const review = await reviewer.next();
    process.kill(-child.pid, 'SIGKILL');
    await done;

    const next = callTool(world, 'Read', { file_path: world.path('a.txt') });
    await reviewer.approve(review, replacing('a.txt', '3\n'));
    expect((await next).told).toMatch(/earlier command \(echo 2 > a.txt\)[^]*\+3/);
    expect(await world.start('bash', ['-c', input.command]).done).toMatchObject({
      status: 125,
      stderr: expect.stringContaining('has run already'),
    });
  });

  test('file tools are never given a path that a running command could swap for a link', async () => {
    const world = await useGovernedWorld();
    const shell = async (command) =>
      world.start('bash', ['-c', (await callTool(world, 'Bash', { command })).input.command]).done;
    const name = `/tmp/swapped-${process.pid}`;
    await shell(`echo text > ${name}; sleep 100 >/dev/null 2>&1 &`);

    const { file_path } = (await callTool(world, 'Read', { file_path: name })).input;
    expect(readFileSync(file_path, 'utf8')).toBe('text\n');
    expect((await shell(`f=${file_path}; test -e $f`)).status).toBe(1);
    expect((await callTool(world, 'Write', { file_path: name, content: 'new' })).told).toContain(
      'Airlock has written',
    );
    expect((await shell(`cat ${name}`)).stdout).toBe('new');
  });

  test("a background command sees later edits, and a command has its caller's umask", async () => {
    const world = await useGovernedWorld({ 'a.txt': 'old' });
    const command = 'umask; until grep -q new a.txt; do sleep 0.05; done';
    const { input } = await callTool(world, 'Bash', { command, run_in_background: true });
    const { output, done } = world.start('bash', ['-c', `umask 077; ${input.command}`]);
    await expect.poll(() => output.stdout).toBe('0077\n');
    world.write({ 'a.txt': 'new' });
    expect((await done).status).toBe(0);
  });

  test.each(['staged', 'confined'])(
    'at %s, a crash during the review of a critical file lands nothing and loses nothing',
    async (level) => {
      giveDaemonItsOwnProcess();
      const world = await useGovernedWorld({ '.envrc': 'old' });
      world.env.AIRLOCK_LEVEL = level;
      const reviewer = await useReviewer(world);
      const run = sh(world, 'echo new > .envrc');
      await reviewer.next();
      process.kill((await reviewer.client.request('daemon/status', {})).pid, 'SIGKILL');
      expect((await run).status).toBe(125);

      world.write({ [`${world.airlockHome}/history/held/${Date.now()}-0-damaged/record.json`]: '' });
      const [kept] = await world.airlockJson(['review', 'list', '--kept']);
      expect(world.read('.envrc')).toBe('old');
      await world.airlock(['review', 'approve', kept.id]);
      expect(world.read('.envrc')).toBe('new\n');
    },
  );

  test("at confined, the user's save of a hidden file is not taken for the command's", async () => {
    const world = useWorld({ '.env': 'old' });
    world.env.AIRLOCK_LEVEL = 'confined';
    const args = [airlockBin, 'run', '--', 'sh', '-c', 'echo ready; read line'];
    const { child, output, done } = world.start(process.execPath, args, { input: null });
    await expect.poll(() => output.stdout).toBe('ready\n');
    world.write({ '.env': 'mine' });
    child.stdin.end('\n');
    expect([(await done).status, world.read('.env')]).toEqual([0, 'mine']);
  });

  describe('--trace-files', () => {
    requires(needs.program('strace'));

    test('records what a script opened, missed and was refused', async () => {
      const world = useWorld({
        'in/é "1"': '',
        '.env': 'decoy',
        'go.sh': 'cd in; cat ./*; cat none ../.env; true',
      });
      const args = ['--trace-files', '--', 'sh', 'go.sh'];
      expect((await world.airlock(['run', ...args])).status).toBe(0);
      const [{ accesses }] = await world.airlockJson(['trace']);
      expect(Object.fromEntries(accesses.map(({ target, outcome }) => [target, outcome]))).toMatchObject({
        'in/é "1"': 'executed',
        'in/none': 'failed',
        '.env': 'denied',
      });
      expect((await world.airlock(['run', '--strict', ...args])).status).toBe(77);
    });
  });

  describe("as Claude Code's shell", () => {
    requires(claudeCodeNeeds());
    const bash = (command, more?) => ({ tool: 'Bash', input: { command, ...more } });

    test('stages `sed -i`, keeps `cd`, shares /tmp with file tools, and stops the clock for a review', async () => {
      const world = await useGovernedWorld({ 'src/a.txt': 'n=1\n', '.env': 'KEY=decoy' });
      const reviewer = await useReviewer(world);
      const note = `/tmp/note-${process.pid}.txt`;
      const agent = runClaudeCode(world, [
        bash('cd src && sed -i s/1/5/ a.txt && cat a.txt', { timeout: SHORT_TIMEOUT_MS }),
        bash('pwd; cat a.txt; grep -r KEY ..; exit 4'),
        { tool: 'Write', input: { file_path: note, content: 'by the tool\n' } },
        bash(`cat ${note}; echo by the command > ${note}`),
        { tool: 'Read', input: { file_path: note } },
        bash('sleep 30', { timeout: 500 }),
      ]);
      const review = await reviewer.next();
      await delay(SHORT_TIMEOUT_MS + 500);
      await reviewer.approve(review, replacing('src/a.txt', 'n=7\n'));

      const { told } = await agent;
      expect(told[0]).toMatch(/^n=5[^]*user modified[^]*\+n=7/);
      expect(told[1]).toMatch(new RegExp(`Exit code 4\n${world.path('src')}\nn=7`));
      expect(told[3]).toContain('by the tool');
      expect(told[4]).toContain('by the command');
      expect(told[5]).toMatch(/Airlock: .*time/);
      expect([told.join().includes('decoy'), world.exists(note)]).toEqual([false, false]);
    });

    test('runs a background command in the sandbox too, and lets the model read its output', async () => {
      const world = await useGovernedWorld({ '.env': 'KEY=decoy' });
      const reviewer = await useReviewer(world);
      const steps = [
        bash('ls -A; echo x > made.txt', { run_in_background: true }),
        { tool: 'Read', input: {} },
      ];
      steps[1].before = async (told) => {
        await reviewer.approve(await reviewer.next());
        steps[1].input.file_path = /\/\S+\.output/.exec(told[0])[0];
      };
      const { told } = await runClaudeCode(world, steps, { env: { TMPDIR: undefined } });
      expect(told[1]).toContain('.airlock');
      expect([told[1].includes('.env'), world.read('made.txt')]).toEqual([false, 'x\n']);
    });
  });
});
