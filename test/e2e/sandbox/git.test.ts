import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { describeForEachUser, useSandbox } from '../../support/linux-sandbox';

/** Runs git on the repository as the command left it. */
function gitAfter(box, result, ...args) {
  const staged = result.changes.find(({ path }) => path.endsWith('/index')).after.content.path;
  return execFileSync('git', args, {
    cwd: box.workspace,
    env: { ...box.env, GIT_INDEX_FILE: staged },
    encoding: 'utf8',
  });
}

function useTrackedSecret(...settings) {
  const box = useSandbox({ '.env': 'decoy', 'hr/pay': 'decoy', a: '1' });
  for (const setting of settings) box.git('config', ...setting.split('='));
  box.git('add', '-A');
  box.git('commit', '-qm', 'first');
  return box;
}

describeForEachUser('git in a sandbox', () => {
  describe.each(['staged', 'confined'])('at %s', (level) => {
    it('adds everything but hidden files and what the user ignores everywhere', async () => {
      const box = useSandbox(
        { '.env': 'decoy', 'a [1]/.env': 'decoy', a: '', 'a.swp': '', '~/.config/git/ignore': '*.swp' },
        { level },
      );
      expect(await box.run('git add -A && git ls-files')).toMatchObject({ status: 0, stdout: 'a\n' });
    });
  });

  it.each([
    'git add -A && git commit -qm x',
    'git commit -qam x',
    'git stash -q && git stash pop -q && git commit -qam x',
  ])('never takes a hidden file for deleted in `%s`', async (script) => {
    const box = useTrackedSecret();
    const result = await box.run(
      `echo 2 >a; ${script} && git status --short && git show --format= --name-status`,
    );
    expect(result).toMatchObject({ status: 0, stdout: 'M\ta\n', refused: [] });
    expect(gitAfter(box, result, 'ls-files', '-t')).toBe('H .env\nH a\nH hr/pay\n');
  });

  it.each(['index.version=4', 'core.splitIndex=true'])('does so with %s too', async (setting) => {
    const box = useTrackedSecret(setting);
    const result = await box.run('echo 2 >a; git add -A; git status --short');
    expect(result).toMatchObject({ stdout: 'M  a\n', refused: [] });
    expect(gitAfter(box, result, 'ls-files', '-t')).toBe('H .env\nH a\nH hr/pay\n');
  });

  it('changes nothing by looking at a repository that tracks a hidden file', async () => {
    const result = await useTrackedSecret().run('git --no-optional-locks status --short; git ls-files -d');
    expect([result.stdout, result.changes]).toEqual(['', []]);
  });

  it('lands nothing once the index has lost a hidden file', async () => {
    const result = await useTrackedSecret().run('rm .git/index; git add -A; git commit -qm x');
    expect([result.changes, result.refusedPaths]).toEqual([[], ['.env', 'hr/pay']]);
  });

  it("names git's files as stale where the user committed meanwhile", async () => {
    const box = useTrackedSecret();
    const running = await box.start('git commit -q --allow-empty -m theirs; echo ready; read -r _', {
      input: null,
    });
    await expect.poll(() => running.output.stdout).toBe('ready\n');
    box.git('commit', '-q', '--allow-empty', '-m', 'mine');
    running.stdin.end();
    expect((await running.done).stale).toContain(box.path('.git/refs/heads/main'));
  });

  it('keeps the record of a worktree that it cannot see, but not of one that is gone', async () => {
    const box = useTrackedSecret();
    for (const name of ['alive', 'gone']) box.git('worktree', 'add', '-q', `../${name}`);
    execFileSync('rm', ['-r', join(box.base, 'gone')]);
    const result = await box.run('git worktree prune');
    expect(result.refusedPaths).toEqual(['.git/worktrees/alive']);
    expect(result.summary).toContain('D .git/worktrees/gone');
    expect(result.summary.filter((line) => !line.includes('/gone'))).toEqual([]);
  });

  it("stages a linked worktree's common folder", async () => {
    const box = useSandbox(
      { '.env': 'decoy', a: '1' },
      { options: (world) => ({ workspace: join(world.base, 'linked'), gitFolder: world.path('.git') }) },
    );
    box.git('add', '-A');
    box.git('commit', '-qm', 'first');
    box.git('worktree', 'add', '-q', '../linked');
    const result = await box.run(
      'echo 2 >a; git commit -qam second && git show --format= --name-status; cat ../work/a',
    );
    expect(result.stdout).toBe('M\ta\n');
    expect(result.summary).toEqual(expect.arrayContaining(['M a', 'M ../work/.git/refs/heads/linked']));
    expect(box.git('log', '--format=%s', 'linked')).toBe('first\n');
  });
});
