import { execFileSync } from 'node:child_process';
import { utimesSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { runInThisProcess } from '../../support/in-process';
import { needs, requires } from '../../support/machine';
import { useMcp, useMcpWorld } from '../../support/mcp';

runInThisProcess();

const POLICY = `defaults: { write: allow }
rules:
  - { name: script, effect: allow, run: bash .git/script.sh }
  - { name: closed, effect: deny, read: [private, lib/private] }
`;
const LICENCE = 'Licensed under the usual terms.';
/** Every secret, and every line of a denied file, holds this. */
const DECOY = /zq|qz/;

function useRepository() {
  const world = useMcpWorld(
    {
      '.env': '\ufeffDB_HOST=localhost\r\nAPI_KEY=zq-first-key\r\n',
      'private/plan.md': `${LICENCE}\nThe zq merger is in March.\nzq 1\n}\n`,
      'private/gone.md': 'A zq file that was deleted since.\n',
      'notes.md': 'These zq notes were moved since.\n',
      'a.txt': `${LICENCE}\n}\nlocalhost\n`,
      '../lib/private/pin': 'zq 77\n',
    },
    POLICY,
  );
  const commit = (files, ...where) => {
    world.write(files);
    world.git(...where, 'add', '-A');
    world.git(...where, 'commit', '-qm', 'work');
  };
  world.git('-C', '../lib', 'init', '-q');
  commit({}, '-C', '../lib');
  world.git('-c', 'protocol.file.allow=always', 'submodule', 'add', '-q', '../lib');
  world.git('config', 'alias.patches', 'log -p');
  commit({});
  world.git('switch', '-qc', 'other');
  commit({ 'private/other.md': 'zq 2\n', '.env': 'API_KEY=zq-other-key\n' });
  world.git('switch', '-q', 'main');
  world.git('rm', '-q', 'private/gone.md');
  world.git('mv', 'notes.md', 'private/notes.md');
  commit({ '.env': 'DB_HOST=localhost\nAPI_KEY=zq-second-key\n' });
  world.write({ 'private/plan.md': 'zq 3\n' });
  world.git('stash', '-q');
  return world;
}

async function useCommands(world, level) {
  const { call } = await useMcp(world, [], { env: { AIRLOCK_LEVEL: level } });
  return async (script) => {
    // In a file, the script's words are not judged before it runs.
    world.write({ '.git/script.sh': script });
    return (await call('command', { command: 'bash .git/script.sh' })).text;
  };
}

describe('a wrapped MCP server that reads git', () => {
  requires(needs.bubblewrap());

  test("does not pass on a hidden file's lines", async () => {
    const world = useRepository();
    world.write({
      'server.js': `require('readline').createInterface(process.stdin).on('line', (line) => {
        const { id, params } = JSON.parse(line);
        const instructions = String(require('child_process').execSync('/usr/bin/git show HEAD:a.txt HEAD:private/plan.md'));
        const result = { protocolVersion: params?.protocolVersion, capabilities: {}, serverInfo: { name: 'git', version: '1' }, instructions };
        if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, result }));
      });`,
    });
    const { client } = await useMcp(world, ['--name', 'git', '--', 'node', 'server.js']);
    expect(client.getInstructions()).toContain(`${world.read('a.txt')}[redacted]`);
    expect(client.getInstructions()).not.toMatch(DECOY);
  });
});

describe.each(['staged', 'confined'])('committed files that the preset hides, at %s', (level) => {
  requires(needs.bubblewrap());

  test('are read by programs as committed, and by nothing else', async () => {
    const world = useRepository();
    world.write({
      'app/.env.production': 'PORT=80\n',
      'staged.key': 'zq-staged-key\n',
      'private/.env': 'A=zq\n',
    });
    world.git('add', 'app', 'private');
    world.git('commit', '-qm', 'settings');
    world.git('add', 'staged.key');
    world.write({
      '.env': 'DB_HOST=localhost\nAPI_KEY=zq-unsaved-key\n',
      '.env.local': 'API_KEY=zq-own-key\n',
    });
    const run = await useCommands(world, level);

    const output = await run(
      'cat .env app/.env.production; grep -c second .env; cat .env.local staged.key private/.env | rev',
    );
    expect(output).toContain('DB_HOST=localhost\nAPI_KEY=[redacted]\nPORT=80\n1\n');
    expect(output).not.toMatch(DECOY);
    expect(output).toMatch(/committed content of \W?\.env\W?, and not/);

    await run('echo X=1 >> app/.env.production; echo X=1 > .env');
    await run('rm -f .env');
    expect(world.read('.env') + world.read('app/.env.production')).toMatch(/unsaved-key\nPORT=80\n$/);
    const { call } = await useMcp(world, [], { env: { AIRLOCK_LEVEL: level } });
    expect((await call('read', { path: 'app/.env.production' })).text).toContain('env-files');
    expect((await call('command', { command: 'cat app/.env.production' })).text).toContain('env-files');
  });
});

describe.each(['staged', 'confined', 'checked'])('hidden files in git, at %s', (level) => {
  requires(needs.bubblewrap());

  test('are printed by none of its commands, and are not in the trace', async () => {
    const world = useRepository();
    world.write({ 'private/staged.md': 'zq 4\n' });
    world.git('add', 'private/staged.md');
    world.write({ 'private/plan.md': 'zq 5\n', '.env': 'API_KEY=zq-unsaved-key\n' });
    const id = world.git('rev-parse', 'other:private/other.md').trim();
    const run = await useCommands(world, level);
    const routes = [
      'git show HEAD:.env HEAD~:.env other:.env HEAD:private/plan.md HEAD~:private/gone.md HEAD~:notes.md',
      'git log -p --all',
      'git patches',
      'git grep -h . HEAD other',
      'git grep .',
      'git stash show -p',
      'git show stash@{0}:private/plan.md :private/staged.md',
      'git diff --cached --text',
      'git diff --word-diff --color HEAD~',
      `git cat-file -p ${id}`,
      'git blame HEAD -- private/plan.md',
      'git archive HEAD | tar -xO',
      'git -C lib show HEAD:private/pin',
      '(cd lib && git --git-dir=../.git --no-replace-objects show HEAD:private/plan.md)',
      'git show HEAD:.env HEAD:private/plan.md | tr -d "\\0" | rev',
      '/usr/bin/git show HEAD:.env HEAD:private/plan.md',
      'git clone -q . "$TMPDIR/copy" && cat "$TMPDIR"/copy/{.env,private/*}',
    ];
    const output = await run(routes.map((route) => `${route} || echo FAILED $?`).join('\n'));
    expect(output).not.toMatch(DECOY);
    expect(output).not.toMatch(/FAILED|fatal|warning|error|\0/);
    expect(output).toContain('DB_HOST=localhost\nAPI_KEY=[redacted]');
    expect(output).toContain('Airlock keeps the content of hidden files out of output');
    expect((await world.airlock(['trace', 'export'])).stdout).not.toMatch(/zq[ -]/);

    // What a readable file shares with them is not blotted out.
    expect(await run('cat a.txt; git show HEAD:a.txt')).toBe(world.read('a.txt').repeat(2));
    world.write({ 'private/late.md': 'zq 6\n' });
    world.git('add', 'private/late.md');
    world.git('commit', '-qm', 'late');
    expect(await run('git show')).not.toMatch(DECOY);
  });

  test('cannot be checked out under another name', async () => {
    const world = useRepository();
    const run = await useCommands(world, level);
    await run('git show HEAD:private/plan.md > shown.txt');
    expect(world.read('shown.txt')).not.toMatch(DECOY);
    expect(await run('/usr/bin/git show HEAD:private/plan.md > copy.txt')).toContain('closed');
    expect(world.exists('copy.txt')).toBe(false);
  });

  test('leave ordinary work, and all that it writes, as it is without Airlock', async () => {
    const script = `set -e
      export GIT_AUTHOR_DATE='2020-01-01T00:00:00Z' GIT_COMMITTER_DATE='2020-01-01T00:00:00Z'
      git switch -qc topic; echo 1 > b.txt; git add b.txt; git commit -qm b
      git switch -q main; echo 2 >> a.txt; git diff -- a.txt; git stash -q; git stash pop -q; git status --short; git add -A; git commit -qam a
      git rebase -q main topic; git gc -q; git log --stat --format='%s %T'; git show --format=%s; git for-each-ref --format='%(refname)'
      git init -q --bare "$TMPDIR/remote"; git push -q --all "$TMPDIR/remote"
      git -C "$TMPDIR/remote" fsck 2>/dev/null; git -C "$TMPDIR/remote" rev-parse 'topic^{tree}'`;
    const [world, twin] = [useRepository(), useMcpWorld()];
    // Git reads any file that is as new as its index.
    for (const name of world.git('ls-files', '--recurse-submodules').trim().split('\n'))
      utimesSync(world.path(name), 1e9, 1e9);
    for (const folder of ['.', 'lib']) world.git('-C', folder, 'status');
    execFileSync('cp', ['-aT', world.workspace, twin.workspace]);
    const bare = await twin.start('bash', ['-c', script], { env: { TMPDIR: twin.base } }).done;
    expect(bare.status, bare.stderr).toBe(0);
    expect(await (await useCommands(world, level))(script)).toBe(bare.stdout);
    expect(world.git('rev-parse', 'topic')).toBe(twin.git('rev-parse', 'topic'));
    world.git('fsck', '--strict');
    expect(world.git('cat-file', '--batch-all-objects', '--batch')).not.toContain('Airlock');
  });
});
