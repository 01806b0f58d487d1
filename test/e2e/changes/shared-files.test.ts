import { chmodSync, linkSync, statSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { startDatabaseProgram } from '../../support/workspace/database';
import { callWrite, useGovernedWorld } from '../../support/hooks';
import { runInThisProcess } from '../../support/in-process';
import { needs, requires } from '../../support/machine';
import { useReviewer } from '../../support/reviewer';
import { airlockBin } from '../../support/world';

runInThisProcess({ daemon: false });

const ALLOW_ALL = { defaults: { read: 'allow', run: 'allow', write: 'allow' } };
const INSERT = `python3 -c "import sqlite3; db = sqlite3.connect('dev.db'); db.execute('insert into rows values (?)', ['agent']); db.commit(); db.close()"`;

async function useProject(files, policy?, level = 'staged') {
  const world = await useGovernedWorld(files, policy);
  world.env.AIRLOCK_LEVEL = level;
  const reviewer = await useReviewer(world);
  const sh = (script) => world.airlock(['run', '--', 'sh', '-c', script]);

  /** Runs a command, and lets the user act once it has done its work but before it ends. */
  async function shWhile(script, act) {
    const args = [airlockBin, 'run', '--', 'sh', '-c', `${script}; echo done; read line`];
    const running = world.start(process.execPath, args, { input: null });
    await expect.poll(() => running.output.stdout).toContain('done');
    act();
    running.child.stdin.end('\n');
    return running.done;
  }
  return { world, reviewer, sh, shWhile };
}

describe('a file that another program is using', () => {
  requires(needs.bubblewrap());

  test.for([
    ['asks', undefined],
    ['allows writes', ALLOW_ALL],
  ])('is not replaced under it, where the policy %s', async ([, policy]) => {
    const { world, reviewer, sh } = await useProject({}, policy);
    const program = startDatabaseProgram(world);
    await program.insert('first');

    const ran = sh(INSERT);
    const review = await reviewer.next();
    const inUse = new RegExp(`dev\\.db is in use by python3 \\(process ${program.pid}\\)`);
    expect(review.warnings.join()).toMatch(inUse);
    await expect(reviewer.approve(review)).rejects.toThrow(inUse);
    await program.insert('second');
    await program.insert('third');
    await reviewer.deny(review);

    expect(await ran).toMatchObject({ status: 77, stderr: expect.stringMatching(inUse) });
    await program.close();
    expect(program.rows()).toEqual(['first', 'second', 'third']);
  });

  test('is not parted from the log that a program wrote before it died', async () => {
    const { world, reviewer, sh } = await useProject({});
    const program = startDatabaseProgram(world);
    await program.insert('first');
    await program.close();
    async function writeAndDie(row) {
      const crashing = startDatabaseProgram(world);
      await crashing.insert(row);
      await crashing.kill();
    }
    const corrupts = /dev\.db was written meanwhile/;

    const denied = sh(INSERT);
    const review = await reviewer.next();
    await writeAndDie('second');
    await expect(reviewer.approve(review)).rejects.toThrow(corrupts);
    await reviewer.deny(review);
    await denied;
    await expect(reviewer.approve((await reviewer.list(true))[0])).rejects.toThrow(corrupts);
    expect(program.rows()).toEqual(['first', 'second']);

    const approved = sh(INSERT);
    await reviewer.approve(await reviewer.next());
    await approved;
    await writeAndDie('third');
    expect((await world.airlock(['undo'])).stderr).toMatch(corrupts);
    expect(program.rows()).toEqual(['first', 'second', 'agent', 'third']);

    // This time the log is the agent's, and the user's program has written the database itself.
    const unclosed = sh(INSERT.replace('db.close()', 'import os; os._exit(0)'));
    const last = await reviewer.next();
    const closing = startDatabaseProgram(world);
    await closing.insert('fourth');
    await closing.close();
    await expect(reviewer.approve(last)).rejects.toThrow(corrupts);
    await reviewer.deny(last);
    await unclosed;
    await expect(reviewer.approve((await reviewer.list(true)).at(-1))).rejects.toThrow(corrupts);
    expect(program.rows().at(-1)).toBe('fourth');
  });

  test('lands once the program has let go of it', async () => {
    const { world, reviewer, sh } = await useProject({ 'app.log': 'old\n' }, ALLOW_ALL);
    const logger = world.start('sh', ['-c', 'exec 3>>app.log; echo open; read line'], { input: null });
    await expect.poll(() => logger.output.stdout).toContain('open');

    const ran = sh('echo new > app.log; echo new > other.txt');
    const review = await reviewer.next();
    expect([review.files.map(({ path }) => path), world.read('other.txt')]).toEqual([['app.log'], 'new\n']);
    logger.child.stdin.end();
    await logger.done;
    await reviewer.approve(review);
    expect([(await ran).status, world.read('app.log')]).toEqual([0, 'new\n']);
  });

  test('is replaced freely where the program only reads it, and not where it has locked it', async () => {
    const { world, reviewer, sh } = await useProject({ read: 'old\n', locked: 'old\n' }, ALLOW_ALL);
    const script = 'exec 3<read 4<locked; flock -s 4; echo open; read line';
    const reader = world.start('sh', ['-c', script], { input: null });
    await expect.poll(() => reader.output.stdout).toContain('open');

    const ran = sh('echo new > read; rm locked');
    await reviewer.deny(await reviewer.next());
    await ran;
    expect([world.read('read'), world.read('locked')]).toEqual(['new\n', 'old\n']);
  });

  test("is left alone by undo and by an agent's own tool", async () => {
    const { world, reviewer, sh } = await useProject({ 'app.log': 'old\n' }, ALLOW_ALL);
    await sh('echo new > app.log');
    const logger = world.start('sh', ['-c', 'exec 3>>app.log; echo open; read line'], { input: null });
    await expect.poll(() => logger.output.stdout).toContain('open');

    expect(await world.airlock(['undo'])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('app.log is in use by sh'),
    });
    const written = callWrite(world, 'app.log', 'from the tool\n');
    const review = await reviewer.next();
    await expect(reviewer.approve(review)).rejects.toThrow('app.log is in use by sh');
    await reviewer.deny(review);
    expect([(await written).decision, world.read('app.log')]).toEqual(['deny', 'new\n']);
  });

  test.for(['confined', 'checked'])('is not put back under it at %s', async (level) => {
    const { world, reviewer, sh } = await useProject({}, undefined, level);
    const program = startDatabaseProgram(world);
    await program.insert('first');

    const ran = sh(INSERT);
    // With no sandbox, the command itself is asked about first.
    if (level === 'checked') await reviewer.approve(await reviewer.next());
    await reviewer.deny(await reviewer.next());
    expect((await ran).stderr).toContain('dev.db is in use by python3');
    await program.insert('second');
    await program.close();
    expect(program.rows()).toEqual(['first', 'agent', 'second']);
  });

  test("is put back where only the command's own process holds it", async () => {
    const rules = [{ name: 'locked', effect: 'deny', write: '*.lock' }];
    const { world, sh } = await useProject({}, { ...ALLOW_ALL, rules }, 'confined');
    await sh('f=x.lo; exec 3>${f}ck; echo agent >&3; sleep 600 >/dev/null 2>&1 &');
    expect(world.exists('x.lock')).toBe(false);
  });
});

describe('hard links', () => {
  requires(needs.bubblewrap());

  // This is what Cargo does with a program and its twin in `deps`.
  const REBUILD = 'rm deps/app app; echo new > deps/app; ln deps/app app';

  async function useBuild(policy) {
    const project = await useProject({ 'deps/app': 'old\n' }, policy);
    linkSync(project.world.path('deps/app'), project.world.path('app'));
    return project;
  }

  test('two names of one file are replaced by one command, again and again, and undone', async () => {
    const { world, sh } = await useBuild(ALLOW_ALL);
    expect((await sh(REBUILD)).status).toBe(0);
    expect((await sh(REBUILD.replace('new', 'newer'))).status).toBe(0);
    expect([world.read('app'), statSync(world.path('app')).nlink]).toEqual(['newer\n', 2]);
    for (const content of ['new\n', 'old\n']) {
      expect((await world.airlock(['undo'])).status).toBe(0);
      expect([world.read('app'), world.read('deps/app')]).toEqual([content, content]);
    }
  });

  test('one name lands at once, and the other after its review', async () => {
    const rules = [{ name: 'program', effect: 'ask', write: 'app' }];
    const { world, reviewer, sh } = await useBuild({ ...ALLOW_ALL, rules });
    const ran = sh(REBUILD);
    await reviewer.approve(await reviewer.next());
    expect([(await ran).status, world.read('app')]).toEqual([0, 'new\n']);
  });

  test('a name that someone makes meanwhile is no conflict, but a write through it is', async () => {
    const { world, shWhile } = await useProject({ 'lib/a': 'old\n', 'lib/b': 'old\n' }, ALLOW_ALL);
    const link = (name) => linkSync(world.path(`lib/${name}`), world.path(`~/${name}`));
    expect((await shWhile('echo new > lib/a', () => link('a'))).status).toBe(0);
    const { status } = await shWhile('echo new > lib/b', () => {
      link('b');
      world.write({ '~/b': 'our\n' });
    });
    expect([status, world.read('lib/a'), world.read('lib/b')]).toEqual([77, 'new\n', 'our\n']);
  });
});

describe('a rename that meets the user', () => {
  requires(needs.bubblewrap());

  const FILES = { 'a.txt': 'one\ntwo\nthree\n' };

  test.for([
    ['as it is', 'mv a.txt c.txt'],
    ['and rewrites it', 'mv a.txt c.txt; echo other > c.txt'],
  ])(
    'does not land where the user takes the new name, and the command moves the file %s',
    async ([, script]) => {
      const { world, shWhile } = await useProject(FILES, ALLOW_ALL);
      const { status } = await shWhile(script, () => world.write({ 'c.txt': 'mine\n' }));
      expect([status, world.read('a.txt'), world.read('c.txt')]).toEqual([77, FILES['a.txt'], 'mine\n']);
    },
  );

  test('does not land where the user changes the old name', async () => {
    const { world, shWhile } = await useProject(FILES, ALLOW_ALL);
    const { status } = await shWhile('mv a.txt c.txt', () => chmodSync(world.path('a.txt'), 0o600));
    expect([status, world.exists('a.txt'), world.exists('c.txt')]).toEqual([77, true, false]);
  });

  test('keeps the old name where the reviewer skips a new one that is a conflict', async () => {
    const { world, reviewer, sh } = await useProject(FILES);
    const ran = sh('mv a.txt c.txt');
    const { id } = await reviewer.next();
    world.write({ 'c.txt': 'mine\n' });
    await reviewer.approve({ id, revision: 1 });
    await reviewer.approve(await reviewer.next(), { skip: ['c.txt'] });
    await ran;
    expect([world.read('a.txt'), world.read('c.txt')]).toEqual([FILES['a.txt'], 'mine\n']);
  });

  test.for([
    ['over a file that exists', 'mv a.txt old.lo$k'],
    ['and then edited', 'mv a.txt new.lo$k; echo four >> new.lo$k'],
  ])('keeps the old name where the file is moved to a denied one, %s', async ([, script]) => {
    const rules = [{ name: 'locked', effect: 'deny', write: '*.lock' }];
    const { world, sh } = await useProject({ ...FILES, 'old.lock': 'x\n' }, { ...ALLOW_ALL, rules });
    expect([(await sh(`k=ck; ${script}`)).status, world.read('a.txt')]).toEqual([77, FILES['a.txt']]);
  });
});
