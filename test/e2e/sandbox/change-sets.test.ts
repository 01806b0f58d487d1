import { execFileSync } from 'node:child_process';
import {
  chmodSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { describeForEachUser, planFor, useSandbox, waitFor } from '../../support/linux-sandbox';

function describeTree(folder) {
  const tree = {};
  for (const line of execFileSync('find', ['.', '-mindepth', '1'], { cwd: folder, encoding: 'utf8' }).split(
    '\n',
  )) {
    if (!line) continue;
    const path = join(folder, line);
    const stats = lstatSync(path);
    tree[line.slice(2)] = stats.isDirectory()
      ? 'folder'
      : stats.isFile()
        ? `${stats.mode & 0o777} ${readFileSync(path, 'utf8')}`
        : readlinkSync(path);
  }
  return tree;
}

const describeEntry = (entry) =>
  entry.type === 'file'
    ? `${entry.mode} ${readFileSync(entry.content.path, 'utf8')}`
    : (entry.target ?? 'folder');

describeForEachUser('a staged change set', () => {
  it('holds creations, edits, deletions, modes and links, and none has landed', async () => {
    const box = useSandbox({ 'a.txt': 'one\n', 'go.sh': '', 'old/x': 'x', keep: '' });
    const result = await box.run(
      `sed -i s/one/two/ a.txt; chmod +x go.sh; rm -r old; mkdir new; printf '\\0\\377' >new/bin; ln -s a.txt link`,
    );
    expect(result.summary).toEqual([
      'M a.txt',
      'M go.sh',
      'A link',
      'A new',
      'A new/bin',
      'D old',
      'D old/x',
    ]);
    expect(result).toMatchObject({ status: 0, landed: false, stale: [], refused: [], notes: [] });
    expect(readFileSync(result.stagedPath('new/bin'))).toEqual(Buffer.from([0, 255]));
    expect([box.read('a.txt'), box.exists('old/x'), box.exists('new')]).toEqual(['one\n', true, false]);
    await result.release();
    await expect.poll(() => existsSync(result.stagedPath('a.txt'))).toBe(false);
  });

  it('equals what the same steps do to a plain copy', async () => {
    const files = { 'p/a/a/a': '1', 'p/a/a/b': '2', 'p/a/b': '3', 'p/b/a': '4', 'p/b/b/a': '5', 'p/c': '6' };
    const box = useSandbox(files);
    const path = fc
      .array(fc.constantFrom('a', 'b', 'c'), { minLength: 1, maxLength: 3 })
      .map((names) => names.join('/'));
    const step = fc
      .tuple(path, path, fc.nat(7))
      .map(
        ([one, other, kind]) =>
          [
            `rm -rf ${one}`,
            `rm -rf ${one}; mkdir -p ${one}`,
            `mkdir -p ${one}`,
            `echo ${other} >${one}`,
            `mv -T ${one} ${other}.m && mv -T ${other}.m ${other}`,
            `touch ${one}`,
            `rm -rf ${one}; ln -s nowhere/x ${one}`,
            `[ -f ${one} ] && chmod 700 ${one}`,
          ][kind],
      );
    await fc.assert(
      fc.asyncProperty(fc.array(step, { minLength: 2, maxLength: 8 }), async (steps) => {
        const script = `${steps.join('\n')}\ntrue`;
        const copy = join(box.base, 'copy');
        rmSync(copy, { recursive: true, force: true });
        execFileSync('sh', ['-c', `cp -a "$0" "$1"; cd "$1"; ${script}`, box.path('p'), copy], {
          stdio: 'ignore',
        });
        const result = await box.run(`cd p; ${script}`);
        const tree = describeTree(box.path('p'));
        for (const { path, before, after } of result.changes) {
          const name = path.slice(box.path('p').length + 1);
          expect(before ? describeEntry(before) : undefined).toBe(tree[name]);
          if (after) tree[name] = describeEntry(after);
          else delete tree[name];
        }
        expect(tree).toEqual(describeTree(copy));
        await result.release();
      }),
      { numRuns: 25, seed: 7 },
    );
  });

  it('drops files that were only touched, and can land their times', async () => {
    const box = useSandbox({
      same: 'text',
      big: Buffer.alloc(3 << 20).toString(),
      other: Buffer.alloc(3 << 20).toString(),
    });
    utimesSync(box.path('same'), 1000, 1000);
    const result = await box.run(
      'printf text >same; touch big; printf x | dd of=other bs=1 seek=3000000 conv=notrunc',
    );
    expect(result.summary).toEqual(['M other']);
    expect(statSync(box.path('same')).mtimeMs).toBe(1_000_000);
    await result.landTimes();
    expect(statSync(box.path('same')).mtimeMs).toBeGreaterThan(1_000_000);
  });

  it('does not take on the modes of the layer that hides files', async () => {
    const box = useSandbox({ 'app/.env': 'decoy', 'app/a': '' });
    chmodSync(box.path('app'), 0o750);
    const result = await box.run('echo >app/a; stat -c %a app');
    expect([result.stdout, result.summary]).toEqual(['750\n', ['M app/a']]);
  });

  it.each(['rm -rf app', 'mv app app2'])(
    'is refused whole where `%s` would remove a hidden file',
    async (script) => {
      const result = await useSandbox({ 'app/deep/.env': 'decoy', 'app/a': '' }).run(
        `${script}; touch other`,
      );
      expect([result.summary, result.refusedPaths]).toEqual([[], ['app/deep/.env']]);
    },
  );

  it('starts a command that means to rename a hidden folder', async () => {
    const box = useSandbox({ 'hr/pay': '' });
    const result = await box.run('test -e hr || echo absent', { renames: [box.path('hr')] });
    expect([result.stdout, result.summary]).toEqual(['absent\n', []]);
  });

  it('refuses to replace a hidden file or folder', async () => {
    const result = await useSandbox({ '.env': 'decoy', 'hr/pay': '' }).run(
      'echo A=1 >>.env; mkdir hr; touch hr/x ok',
    );
    expect([result.summary, result.refusedPaths]).toEqual([['A ok'], ['.env', 'hr']]);
  });

  it('copes with locked folders, FIFOs, set-user-ID and names that are not UTF-8', async () => {
    const box = useSandbox({ 'old/a': '', 'old/b': '' });
    const result = await box.run(
      `mkdir new; cd new; mkfifo fifo; touch $'\\xff' suid shut; chmod 4755 suid; chmod 0 shut . ; cd ${box.workspace}; rm old/a; chmod 0 old`,
    );
    expect(result.summary).toEqual(['A new', 'A new/shut', 'A new/suid', 'M old', 'D old/a']);
    expect(result.refusedPaths).toEqual(['new/fifo', 'new/\ufffd']);
    expect(statSync(result.stagedPath('new/suid')).mode & 0o7777).toBe(0o755);
    expect(readdirSync(dirname(result.stagedPath('new/suid')))).toEqual(['shut', 'suid']);
    expect(result.notes).toEqual([expect.stringContaining('set-user-ID')]);
  });

  it('names what the user changed or deleted meanwhile', async () => {
    const box = useSandbox({ edited: '1', deleted: '1', quiet: '1' });
    const running = await box.start(
      `for f in edited deleted quiet new; do echo 2 >>$f; done; echo ready; ${waitFor('go')}`,
    );
    await expect.poll(() => running.output.stdout).toBe('ready\n');
    box.write({ edited: 'mine' });
    rmSync(box.path('deleted'));
    writeFileSync(join(box.folder, 'tmp/go'), '');
    expect((await running.done).stale).toEqual([box.path('deleted'), box.path('edited')]);
  });

  it.each(['src', 'node_modules/p'])(
    'names what is in a folder that was moved in meanwhile, in %s',
    async (top) => {
      const names = ['out/o', 'notes/deep/n', 'a/x', 'b/x', 'busy/x'];
      const box = useSandbox(Object.fromEntries(names.map((name) => [`${top}/${name}`, name])));
      const at = (name) => box.path(`${top}/${name}`);
      const running = await box.start(
        `cd ${top}; rm -r out; echo more | tee -a a/x busy/x; touch /tmp/ready; ${waitFor('go')}`,
      );
      await expect.poll(() => existsSync(join(box.folder, 'tmp/ready'))).toBe(true);
      renameSync(at('notes'), at('out/notes'));
      renameSync(at('a'), at('a.old'));
      renameSync(at('b'), at('a'));
      if (top === 'src') writeFileSync(at('busy/other'), '');
      writeFileSync(join(box.folder, 'tmp/go'), '');
      const { stale } = await running.done;
      expect(stale).toEqual(expect.arrayContaining([at('a/x'), at('out/notes/deep/n')]));
      expect(stale).not.toContain(at('busy/x'));
    },
  );

  it('cannot draw on a folder that could not be searched for files to hide', async () => {
    const box = useSandbox({ 'shut/.env': 'DECOY', open: 'plain' });
    chmodSync(box.path('shut'), 0o100);
    const { stdout } = await box.run('cat open shut/.env');
    chmodSync(box.path('shut'), 0o700);
    expect(stdout).toBe('plain');
  });

  it('does not delete what something else put in the same new folder', async () => {
    const box = useSandbox();
    const running = await box.start(`mkdir out; touch out/mine; echo ready; ${waitFor('go')}`);
    await expect.poll(() => running.output.stdout).toBe('ready\n');
    box.write({ 'out/theirs': '' });
    writeFileSync(join(box.folder, 'tmp/go'), '');
    expect((await running.done).summary).toEqual(['A out/mine']);
  });

  it('is separate for commands that run at once', async () => {
    const box = useSandbox();
    const results = await Promise.all(
      [0, 1, 2, 3].map((n) => box.run(`touch file${n} /tmp/${n}; ${waitFor(`${(n + 1) % 4}`)}; ls`)),
    );
    expect(results.map(({ stdout, summary }) => [stdout, summary])).toEqual(
      [0, 1, 2, 3].map((n) => [`file${n}\n`, [`A file${n}`]]),
    );
  });

  it('covers writable folders outside the workspace, existing or not', async () => {
    const box = useSandbox(
      { '~/notes/a': '1' },
      { plan: (world) => ({ writable: ['~/notes', '~/new/deep', '~/unused'].map(world.path) }) },
    );
    const result = await box.run('echo 2 >~/notes/a; echo 3 >~/new/deep/b');
    expect(result.summary).toEqual([
      'M ../home/notes/a',
      'A ../home/new',
      'A ../home/new/deep',
      'A ../home/new/deep/b',
    ]);
    expect([box.read('~/notes/a'), box.exists('~/new')]).toEqual(['1', false]);
  });

  it("covers a writable folder that holds Airlock's state, which stays out of reach", async () => {
    const box = useSandbox(
      { '../other/a': '1', '../state/credential': 'decoy' },
      { plan: (world) => ({ writable: [world.base] }) },
    );
    const result = await box.run('echo 2 >../other/a; cat ../state/credential');
    expect([result.summary, result.stdout]).toEqual([['M ../other/a'], '']);
  });

  it('works where paths hold commas, colons, spaces and backslashes', async () => {
    const odd = 'a, b:c \\d';
    const box = useSandbox(
      { [`../${odd}/.env`]: 'decoy', [`../${odd}/a`]: '' },
      { options: (world) => ({ workspace: join(world.base, odd), folder: join(world.airlockHome, odd) }) },
    );
    const result = await box.run('ls -A; touch b');
    expect([result.stdout, result.summary]).toEqual(['a\n', ['A b']]);
  });

  it('explains a failed rename, and copies a folder first where the rename is known', async () => {
    const box = useSandbox({ 'src/a': '' });
    const script = `node -e 'fs.renameSync("src", "lib")'`;
    expect((await box.run(script)).notes).toEqual([expect.stringContaining('Use `mv`')]);
    const known = await box.run(script, { renames: [box.path('src')] });
    expect(known.summary).toEqual(['A lib', 'A lib/a', 'D src', 'D src/a']);
    expect((await box.run('true', { renames: [box.path('src')] })).summary).toEqual([]);
  });

  it("gives Vite a cache folder that it can rename in, and leaves the user's alone", async () => {
    const result = await useSandbox({ 'node_modules/.vite/deps/a': '' }).run(
      `mkdir -p node_modules/.vite/deps; cd node_modules/.vite; node -e 'fs.renameSync("deps", "old")'`,
    );
    expect([result.status, result.summary]).toEqual([0, []]);
  });

  it("is refused, with the fix, where Airlock's state is inside the workspace", async () => {
    const box = useSandbox({}, { options: (world) => ({ folder: world.path('state/one') }) });
    await expect(box.run('true')).rejects.toThrow('Set AIRLOCK_HOME to a folder elsewhere');
  });

  it('hides a file that appeared since the last command, however soon', async () => {
    const box = useSandbox({ 'a/b/c': '' });
    for (const folder of ['a', 'a/b', 'a/b/new']) {
      mkdirSync(box.path(folder), { recursive: true });
      box.write({ [`${folder}/.env`]: 'decoy' });
      expect((await box.run('grep -r decoy .')).status).toBe(1);
    }
    expect(
      (await box.run('grep -rl decoy a | wc -l', { plan: planFor(box, { hides: () => false }) })).stdout,
    ).toBe('3\n');
  });
});
