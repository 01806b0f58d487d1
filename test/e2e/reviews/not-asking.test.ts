import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { shellIn } from '../../support/workspace/git-world';
import { needs, requires } from '../../support/machine';
import { useReviewer } from '../../support/reviewer';
import { useWorld } from '../../support/world';

const REPOSITORY = `
  printf '*.log\\n*.o\\n/_site\\n/program\\n*.so*\\n/local.py\\n/.idea\\n/data\\n/node_modules\\n' > .gitignore
  seq 20 > list; echo one > a; printf 'x\\r\\n' > dos; echo 'dos text eol=crlf' > .gitattributes
  git add -A; git commit -qm first
  git switch -qc other; sed -i 1s/.*/top/ list; echo b > b; printf 'y\\r\\n' > dos
  mkdir .vscode; echo {} > .vscode/tasks.json; git add -A; git commit -qm other
  git switch -qc plain main; sed -i 10s/.*/middle/ list; git commit -qam plain
  git switch -q main; sed -i 20s/.*/end/ list; git commit -qam second`;

const REMOTE = `
  git clone -q --bare . ../upstream.git; git remote add origin ../upstream.git
  git clone -q ../upstream.git ../colleague; cd ../colleague
  mkdir docs; echo theirs > docs/news; git add -A; git commit -qm theirs; git push -q`;

/** Gives the only object of a pack another name in its index. */
const RENAME_IN_INDEX = `
  const [file, id] = process.argv.slice(1), index = fs.readFileSync(file), name = Buffer.from(id, "hex");
  for (let byte = 0; byte < 256; byte++) index.writeUInt32BE(byte < name[0] ? 0 : 1, 8 + 4 * byte);
  name.copy(index, 8 + 4 * 256); fs.writeFileSync(file, index)`;

/** One session under the preset. A review is denied, unless the command is given to `approved`. */
async function useSession(user = '', policy = '') {
  const world = useWorld();
  const sh = shellIn(world);
  sh(`${REPOSITORY}\n${user}`);
  if (policy)
    world.write({
      [`${world.airlockHome}/policy.yaml`]: `version: 1\nextends: airlock:recommended\n${policy}`,
    });
  const reviewer = await useReviewer(world);
  const [{ id }] = await world.airlockJson(['session', 'start']);

  /** Gives the review that a command raised, if any. */
  async function run(script, answer = reviewer.deny) {
    let raise;
    const raised = new Promise((resolve) => (raise = resolve));
    const listening = reviewer.client.on('review/changed', ({ reviews }) => {
      const waiting = reviews.find(({ kept }) => !kept);
      if (waiting) raise(waiting);
    });
    const done = world.airlock(['run', '--session', id, '--', 'bash', '-ec', script]);
    const review = await Promise.race([raised, done.then(() => undefined)]);
    listening.dispose();
    if (review) await answer(review);
    const { status, stderr } = await done;
    expect(status, `${script}\n${stderr}`).toBe(review && answer === reviewer.deny ? 77 : 0);
    expect(stderr, script).not.toMatch(/fatal|error/);
    return review;
  }
  return {
    world,
    sh,
    approved: async (script) => expect(await run(script, reviewer.approve), script).toBeDefined(),
    async quiet(...scripts) {
      for (const script of scripts) expect((await run(script))?.files, script).toBeUndefined();
    },
    async asks(...scripts) {
      for (const script of scripts) expect(await run(script), script).toBeDefined();
    },
    run,
  };
}

describe('under the preset', () => {
  requires(needs.bubblewrap());

  test("git's moves between known contents do not ask", async () => {
    const { world, quiet, approved } = await useSession('sed -i 5s/.*/mine/ list; echo idea > idea');
    await quiet('git stash -uq', 'git switch -q other', 'git switch -q main && git merge -q --no-edit plain');
    await quiet('git stash pop -q');
    await approved('git switch -qc topic; echo two > a; git commit -qam two');
    await quiet('git switch -q main', 'git switch -q topic');
    expect(['a', 'idea', 'list'].map(world.read).join('')).toMatch(/^two\nidea\n1\n.*mine.*middle.*end\n$/s);
  });

  test('content that an agent has only put into git asks when it comes out', async () => {
    const { sh, quiet, asks } = await useSession();
    await quiet(
      'git switch -qc planted; echo evil > a; git commit -qam planted; git switch -q main',
      'git update-ref refs/remotes/origin/main planted; echo evil > list; git stash -q',
    );
    await asks(
      'git switch -q planted',
      'git merge -q origin/main',
      'git stash pop -q',
      'git switch -q plain; cp list a',
      'git switch -q plain; chmod +x list',
      'git rm -q a; git commit -qm gone',
    );
    expect(sh('git status --short; cat a')).toBe('one\n');
  });

  test.each([
    ['a loose object', 'cp $(loose $own) $(loose $real)'],
    [
      'a borrowed store',
      'mkdir -p .git/store/${real::2}; cp $(loose $own) .git/store/${real::2}/${real:2}; echo ../store > .git/objects/info/alternates',
    ],
    [
      'a pack',
      `index=.git/objects/pack/pack-$(echo $own | git pack-objects -q .git/objects/pack/pack).idx; chmod +w $index
      node -e '${RENAME_IN_INDEX}' $index $real`,
    ],
  ])("content that %s passes off as a remote's asks", async (_, plant) => {
    const { world, quiet, run } = await useSession(REMOTE);
    await quiet(`
      loose() { echo .git/objects/\${1::2}/\${1:2}; }
      git fetch -q; real=$(git rev-parse origin/main:docs); rm -f $(loose $real)
      own=$(printf "100644 blob $(echo evil | git hash-object -w --stdin)\\tnews" | git mktree); ${plant}`);
    const review = await run('git merge -q --ff-only origin/main; grep -q evil docs/news');
    expect(review?.files).toMatchObject([{ path: 'docs/news' }]);
    expect(existsSync(join(world.workspace, 'docs'))).toBe(false);
  });

  test('a pull does not ask, but a critical file in it does', async () => {
    const { world, sh, quiet, run } = await useSession(REMOTE);
    await quiet('git -c fetch.unpackLimit=1 pull -q --ff-only origin main');
    expect(world.read('docs/news')).toBe('theirs\n');
    sh(
      'cd ../colleague; mkdir .vscode; echo {} > .vscode/tasks.json; git add -A; git commit -qm tasks; git push -q',
    );
    expect(await run('git pull -q --ff-only origin main')).toMatchObject({
      rule: 'built-in:editor-settings',
    });
  });

  test('losing work asks, in one step or in two', async () => {
    const { sh, quiet, asks, run } = await useSession('echo mine > a');
    await asks('git switch -qf plain', 'git stash -q; git stash drop -q');
    await quiet('git stash -q');
    expect(await run('git stash drop -q')).toMatchObject({ rule: 'built-in:git-history' });
    await quiet('git stash pop -q', 'git switch -qc aside; git commit -qam aside', 'git switch -q main');
    expect(await run('git branch -D aside')).toMatchObject({ rule: 'built-in:git-history' });
    await quiet('git switch -q aside');
    await asks('git rebase -q --onto HEAD~ HEAD');
    expect(sh('cat a')).toBe('mine\n');
  });

  test("a critical file asks, unless it is as one of the user's branches has it", async () => {
    const { quiet, run } = await useSession(`
      git switch -qc ruled; mkdir .claude; echo {} > .claude/settings.json; git add -A; git commit -qm ruled
      git switch -q main; git tag tagged other; git branch -qD other`);
    expect(await run('git switch -q --detach tagged')).toMatchObject({ rule: 'built-in:editor-settings' });
    await quiet('git branch own tagged');
    expect(await run('git switch -q own')).toMatchObject({ rule: 'built-in:editor-settings' });
    expect(await run('git switch -q ruled')).toMatchObject({ rule: 'built-in:agent-settings' });
  });

  test('checking out a submodule does not ask, but another address, commit or setting does', async () => {
    const { world, quiet, asks } = await useSession(`
      git clone -q . upstream; echo /upstream >> .gitignore
      git -c protocol.file.allow=always submodule -q add "file://$PWD/upstream" lib/sub; git commit -qam submodule
      git submodule -q deinit lib/sub; rm -rf .git/modules`);
    const update = 'git -c protocol.file.allow=always submodule -q update --init';
    await asks(
      `${update}; git -C lib/sub remote set-url origin https://example.com/other`,
      `${update}; git config submodule.lib/sub.update '!evil'`,
      `${update}; cp .git/modules/lib/sub/hooks/pre-push{.sample,}`,
      `${update}; cd lib/sub; echo evil > a; git commit -qam evil`,
    );
    await quiet(update);
    expect(world.read('lib/sub/a')).toBe('one\n');
  });

  test('new by-products do not ask, but ignored settings, data and dependencies do', async () => {
    const { world, quiet, asks } = await useSession('mkdir data; echo rows > data/rows; echo old > old.log');
    const build = 'mkdir -p _site; echo same > _site/index.html; date +%N > main.o; cp /bin/true program';
    await quiet(build, `${build}; echo more >> old.log`, 'echo other > _site/index.html');
    await quiet('cp /bin/true libz.so.1; ln -s libz.so.1 libz.so', 'git worktree add -q --detach /tmp/aside');
    await asks(
      'ln -s ../libz.so.1 liby.so',
      'echo ../../../other > .git/worktrees/aside/commondir',
      'echo 1 > local.py',
      'mkdir .idea; echo 1 > .idea/workspace.xml',
      'echo 1 > data/rows',
      'touch data/CACHEDIR.TAG',
      'echo new > old.log',
      'mkdir -p node_modules/lib; echo 1 > node_modules/lib/index.o',
      'echo 1 > report.xml',
    );
    expect(['_site/index.html', 'old.log', 'data/rows'].map(world.read).join('')).toBe(
      'other\nold\nmore\nrows\n',
    );
  });

  test('a rule that asks still does', async () => {
    const { run } = await useSession('', "rules: [{ name: careful, effect: ask, write: [list, '*.o'] }]");
    for (const script of ['git switch -q plain', 'echo 1 > main.o'])
      expect(await run(script)).toMatchObject({ rule: 'careful' });
  });
});
