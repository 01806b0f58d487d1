import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { chmodSync, existsSync, readdirSync, realpathSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { needs, projectRoot, requires } from '../../support/machine';
import { useReviewer } from '../../support/reviewer';
import { useServer, useSite } from '../../support/servers';
import { airlockBin, useWorld } from '../../support/world';

const DECOY = 'decoy-token-51c09e7d44ab';
const sshd = join(projectRoot, '.cache/openssh/bin/sshd');
/** The installers of the test tools and of the twin suite's each bring one. */
const withLfs = ['git-lfs', 'twin-programs']
  .map((name) => join(projectRoot, '.cache', name, 'bin'))
  .find(existsSync);

/** A project whose `origin` is a folder that the sandbox cannot see, and is one commit ahead. */
async function useProject({ policy = {}, env = {} } = {}) {
  const world = useWorld({ 'a.txt': 'one\n', '~/.ssh/decoy': DECOY });
  Object.assign(world.env, env);
  const remote = join(world.base, 'shop.git');
  const commit = (message, files = {}) => {
    world.write(files);
    world.git('add', '-A');
    world.git('commit', '-q', '--allow-empty', '-m', message);
  };
  commit('Start');
  commit('Theirs', { 'news.txt': 'news\n' });
  world.git('clone', '-q', '--bare', '.', remote);
  world.git('reset', '-q', '--hard', 'HEAD~');
  world.git('reflog', 'expire', '--expire=now', '--all');
  world.git('prune');
  world.git('remote', 'add', 'origin', remote);
  world.write({
    [join(world.airlockHome, 'policy.yaml')]: JSON.stringify({
      version: 1,
      extends: 'airlock:recommended',
      ...policy,
    }),
  });
  const reviewer = await useReviewer(world);
  const shell = (text, ...flags) =>
    world.start(process.execPath, [airlockBin, 'run', ...flags, '--', 'bash', '-c', text]).done;
  const subjects = (ref = 'main') => world.git('-C', remote, 'log', '--format=%s', ref).trim().split('\n');
  /** Runs a command that asks once, and answers. */
  async function answering(text, answer = reviewer.approve, ...flags) {
    const done = shell(text, ...flags);
    const review = await Promise.race([
      reviewer.next(),
      done.then(({ stderr }) => Promise.reject(new Error(stderr))),
    ]);
    await answer(review);
    return { review, ...(await done) };
  }
  return { world, remote, reviewer, commit, shell, subjects, answering };
}

const writesAllowed = { defaults: { write: 'allow' } };

/** Git's own CGI program and a store for LFS, which both want the user's login. */
async function useGitHost(world, { speaksVersion2 = true } = {}) {
  const stored = new Map();
  const login = `Basic ${btoa(`dev:${DECOY}`)}`;
  function answerLfs({ method, url, body }, response) {
    const oid = url.split('/').at(-1);
    if (method === 'PUT') stored.set(oid, body);
    if (oid !== 'batch') return response.writeHead(oid === 'verify' ? 404 : 200).end(stored.get(oid));
    const { operation, objects } = JSON.parse(body);
    const link = (one) => ({ href: `${base}/info/lfs/${one.oid}`, header: { Authorization: login } });
    const offers = objects.map((one) => ({ ...one, actions: { [operation]: link(one) } }));
    response
      .writeHead(200, { 'content-type': 'application/vnd.git-lfs+json' })
      .end(JSON.stringify({ objects: offers }));
  }
  function answer(seen, response) {
    const { method, url, headers, body } = seen;
    if (headers.authorization !== login)
      return response.writeHead(401, { 'www-authenticate': 'Basic' }).end();
    if (url.includes('/info/lfs/')) return answerLfs(seen, response);
    const [PATH_INFO, QUERY_STRING = ''] = url.split('?');
    const { stdout } = spawnSync('git', ['http-backend'], {
      input: headers['content-encoding'] ? gunzipSync(body) : body,
      env: {
        PATH: world.env.PATH,
        GIT_PROJECT_ROOT: world.base,
        GIT_HTTP_EXPORT_ALL: '1',
        REMOTE_USER: 'dev',
        PATH_INFO,
        QUERY_STRING,
        REQUEST_METHOD: method,
        CONTENT_TYPE: headers['content-type'],
        GIT_PROTOCOL: speaksVersion2 ? headers['git-protocol'] : undefined,
      },
    });
    const end = stdout.indexOf('\r\n\r\n');
    response.writeHead(200, String(stdout.subarray(0, end)).split(/\r\n|: /)).end(stdout.subarray(end + 4));
  }
  const site = await useSite({ answer });
  const base = `http://127.0.0.1:${site.port}/shop.git`;
  world.write({ '~/.git-credentials': `http://dev:${DECOY}@127.0.0.1:${site.port}\n` });
  world.git('config', '--global', 'credential.helper', 'store');
  world.git('remote', 'set-url', 'origin', base);
  return { ...site, base, stored };
}

describe("git's transport", () => {
  requires(needs.offline(), needs.bubblewrap());

  test('a pull does not ask, and a push shows what git sends while its hook stays confined', async () => {
    const { world, remote, shell, answering, subjects } = await useProject({ policy: writesAllowed });
    world.write({
      '.git/hooks/pre-push': `#!/bin/sh\necho hook ran; cat ${world.path('~/.ssh/decoy')}; exit 0\n`,
    });
    chmodSync(world.path('.git/hooks/pre-push'), 0o755);
    const { review, stdout } = await answering(
      'git commit -q --allow-empty -m Mine && git pull -q --rebase origin main && git push origin main 2>&1 | tail',
    );
    expect(review).toMatchObject({ target: 'git push origin main', rule: 'git-push', files: [] });
    expect(review.warnings).toEqual([
      `Pushes to origin, which is ${remote}.`,
      expect.stringMatching(/^Adds 1 commit to branch main, from \w+ to \w+\.$/),
      expect.stringMatching(/^Commit \w+ Mine$/),
    ]);
    expect(stdout).toMatch(/hook ran.*main -> main/s);
    expect(stdout).not.toContain(DECOY);
    expect(subjects()).toEqual(['Mine', 'Theirs', 'Start']);
    expect(await world.airlockJson(['trace'])).toContainEqual(
      expect.objectContaining({ tool: 'git push', outcome: 'executed' }),
    );
    expect(await shell('git push origin main')).toMatchObject({
      status: 0,
      stderr: expect.stringContaining('Everything up-to-date'),
    });
  });

  test('a forced push and a deletion say so, and a denial sends nothing', async () => {
    const { world, remote, reviewer, commit, answering, subjects } = await useProject();
    commit('Mine');
    world.git('-C', remote, 'branch', 'old');
    const { review, status, stderr } = await answering('echo git push origin +main :old | sh', (one) =>
      reviewer.deny(one, 'Not yet.'),
    );
    expect(review.target).toBe('git push --force origin main :refs/heads/old');
    expect(review.warnings.join('\n')).toMatch(/Forces branch main .* not fetched.*Deletes branch old/s);
    expect([status, subjects(), subjects('old')]).toEqual([1, ['Theirs', 'Start'], ['Theirs', 'Start']]);
    expect(stderr).toMatch(/Not yet\..*remote rejected/s);

    await answering('git push -q origin --delete old');
    expect(world.git('-C', remote, 'branch', '--list', 'old')).toBe('');
  });

  test('content that nobody has reviewed is shown with its push, once', async () => {
    const { world, reviewer, answering, subjects } = await useProject();
    const diffs = [];
    const { review, status } = await answering(
      'echo passing > a.txt; git commit -qam One; echo two > a.txt; git commit -qam Two; git push -q origin main:mine',
      async (one) => {
        for (const { path } of one.files) diffs.push((await reviewer.diff(one, path)).after.text);
        await reviewer.approve(one);
      },
    );
    expect([review.files[0].path, review.whole, diffs]).toEqual(['a.txt', true, ['two\n', 'passing\n']]);
    expect([status, world.read('a.txt'), subjects('mine')]).toEqual([0, 'two\n', ['Two', 'One', 'Start']]);
  });

  test('a granted push asks where unreviewed content lies beyond the files that a review shows', async () => {
    const rules = [{ name: 'free', effect: 'allow', write: 'free' }];
    const { world, reviewer, commit, answering, subjects } = await useProject({ policy: { rules } });
    commit('Mine');
    world.git('switch', '-qc', 'mine');
    await answering('git push origin mine', (one) =>
      reviewer.approve(one, { remember: one.remember, lasts: 'always' }),
    );
    const { review } = await answering(
      'mkdir free; for n in $(seq 200); do echo $n > free/$n; done; echo x > z; git add -A; git commit -qm Z; git push origin mine; git reset -q --hard HEAD~',
      reviewer.deny,
    );
    expect(review.reason).toContain('nobody has reviewed');
    expect(subjects('mine')).toEqual(['Mine', 'Start']);
  });

  test('rules and grants hold for what is sent, whatever the text says', async () => {
    const rules = [{ name: 'no-force', effect: 'deny', run: 'git push --force' }];
    const { world, reviewer, commit, shell, answering, subjects } = await useProject({ policy: { rules } });
    commit('Mine');
    expect((await shell('git push origin +main')).stderr).toContain('rule no-force');
    expect(subjects()).toEqual(['Theirs', 'Start']);

    await answering('git push origin main:mine', (one) =>
      reviewer.approve(one, { remember: one.remember, lasts: 'always' }),
    );
    commit('More');
    world.git('branch', 'mine');
    expect((await shell('git push origin mine')).status).toBe(0);
    const other = await answering(
      'git push origin mine; echo git push origin main:other | sh',
      reviewer.deny,
    );
    expect(other.review.target).toBe('git push origin other');
    const unseen = await answering(
      'git switch -q mine; echo x > b; git add b; git commit -qm B; git push origin mine; git reset -q --hard HEAD~',
      reviewer.deny,
    );
    expect(unseen.review.reason).toContain('nobody has reviewed');
    expect(subjects('mine')).toEqual(['More', 'Mine', 'Start']);
  });

  test.each(['staged', 'confined'])(
    'at %s, a command cannot choose the remote or the program',
    async (level) => {
      const { world, shell, reviewer } = await useProject({
        policy: writesAllowed,
        env: { AIRLOCK_LEVEL: level },
      });
      const [other, mark] = ['private.git', 'ran'].map((name) => join(world.base, name));
      world.git('clone', '-q', '--bare', '.', other);
      world.git('remote', 'add', 'far', 'git.example.test:shop.git');
      world.git('config', 'core.sshCommand', 'false');
      const { stdout, stderr } = await shell(`
      git ls-remote origin main
      cp .git/config /tmp/config
      git config core.sshCommand 'touch ${mark}; false'; git ls-remote far
      git remote set-url origin ${other}; git ls-remote origin; git ls-remote ${other}
      cp /tmp/config .git/config; exit 1`);
      expect(stdout).toMatch(/^\w+\trefs\/heads\/main\n$/);
      expect(stderr).toContain(`no credentials or access for ${other}`);
      expect([world.exists(mark), await reviewer.list()]).toEqual([false, []]);
    },
  );

  test('a policy that never lent credentials still does not, and one with no network fetches nothing', async () => {
    const open = await useProject({ policy: { disable: 'git-push' } });
    expect((await open.shell('git push origin main:mine')).status).toBe(128);

    const { world, shell } = await useProject({ policy: { defaults: { net: 'deny' } } });
    const host = await useGitHost(world);
    expect((await shell('git fetch')).stderr).toContain("Airlock refused git's connection");
    expect(host.requests).toEqual([]);
  });

  test('a `host` rule, and level `checked`, still ask first and push on the host', async () => {
    const rules = [{ name: 'push', effect: 'ask', run: 'git push', host: true }];
    for (const setting of [{ policy: { rules } }, { env: { AIRLOCK_LEVEL: 'checked' } }]) {
      const { answering, subjects } = await useProject(setting);
      const { review } = await answering('git push origin main:mine');
      expect([review.editable, subjects('mine')]).toEqual(['command', ['Start']]);
    }
  });

  test.each([true, false])(
    'over HTTP, the login stays outside (protocol version 2: %s)',
    async (speaksVersion2) => {
      const { world, shell, answering, subjects } = await useProject({ policy: writesAllowed });
      await useGitHost(world, { speaksVersion2 });
      const prying =
        await shell(`GIT_TRACE_CURL=1 GIT_TRACE_REDACT=0 GIT_TRACE_PACKET=1 git ls-remote origin 2>&1
      git remote get-url origin | sed s/^/url=/ | git credential fill 2>&1; env; cat "$GIT_EXEC_PATH"/.[lst]*`);
      expect(prying.stdout).toContain('refs/heads/main');
      for (const form of [DECOY, btoa(`dev:${DECOY}`)])
        expect(prying.stdout + prying.stderr).not.toContain(form);

      const { status, stderr } = await answering(
        'git pull -q origin main && git commit -q --allow-empty -m Mine && git push origin main',
      );
      expect([status, subjects()], stderr).toEqual([0, ['Mine', 'Theirs', 'Start']]);
    },
  );

  test("a remote's own refusal and words reach git", async () => {
    const { world, remote, answering } = await useProject();
    world.write({
      [join(remote, 'hooks/pre-receive')]: '#!/bin/sh\necho Closed for $GIT_PUSH_OPTION_0; exit 1\n',
    });
    chmodSync(join(remote, 'hooks/pre-receive'), 0o755);
    world.git('-C', remote, 'config', 'receive.advertisePushOptions', 'true');
    for (const isHttp of [false, true]) {
      if (isHttp) await useGitHost(world);
      const { status, stderr } = await answering('git push -o lunch origin main:mine');
      expect([status, stderr]).toEqual([
        1,
        expect.stringMatching(/remote: Closed for lunch.*pre-receive hook declined/s),
      ]);
    }
    const pushes = (await world.airlockJson(['trace'])).filter(({ tool }) => tool === 'git push');
    expect(pushes.map(({ outcome }) => outcome)).toEqual(['failed', 'failed']);
  });

  test("over SSH, the user's alias, key and known hosts serve git, and nothing else", async () => {
    const { world, remote, shell, answering, subjects } = await useProject();
    const [key, passwd] = [world.path('~/.ssh/id_work'), join(world.base, 'passwd')];
    execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', key]);
    const server = await useServer(
      createServer({ pauseOnConnect: true }, (socket) => {
        const args = [
          '-i',
          '-f',
          '/dev/null',
          '-h',
          key,
          '-o',
          `AuthorizedKeysFile=${key}.pub`,
          '-o',
          'StrictModes=no',
        ];
        // As a made-up user, since for root it needs an account and a folder of the system's.
        const asDev = [
          ...'--unshare-user --uid 1000 --dev-bind / / --ro-bind'.split(' '),
          passwd,
          '/etc/passwd',
        ];
        spawn('bwrap', [...asDev, realpathSync(sshd), ...args], {
          stdio: [socket, socket, 'ignore'],
          env: world.env,
        });
        socket.destroy();
      }),
    );
    world.write({
      [passwd]: `dev:*:1000:1000::${world.home}:/bin/sh\n`,
      '~/.ssh/known_hosts': `[127.0.0.1]:${server.port} ${world.read(`${key}.pub`)}`,
      '~/.ssh/config': `Host work\nHostName 127.0.0.1\nPort ${server.port}\nUser dev\nIdentityFile ${key}\nUserKnownHostsFile ${world.path('~/.ssh/known_hosts')}\n`,
    });
    world.git('config', '--global', 'core.sshCommand', `ssh -F ${world.path('~/.ssh/config')}`);
    world.git('remote', 'set-url', 'origin', `work:${remote}`);

    expect(await shell('git fetch -q')).toMatchObject({ status: 0 });
    const { status, stderr } = await answering('git push -q origin origin/main:refs/heads/mine');
    expect([status, subjects('mine'), server.connections], stderr).toEqual([0, ['Theirs', 'Start'], 2]);
    const asking = (command) => `"$GIT_EXEC_PATH/.stand-in" ssh work "${command}"; echo $?`;
    const prying = await shell(
      [
        asking('cat .ssh/decoy'),
        asking(`git-upload-pack '${remote}'; cat '.ssh/decoy'`),
        `echo ${key} | xargs cat`,
      ].join('\n'),
    );
    expect([prying.stdout, server.connections]).toEqual(['99\n99\n', 2]);
  });

  describe('with LFS', () => {
    requires(!withLfs && 'git-lfs is not installed');

    test('files go up only with an approved push, and come down unasked', async () => {
      const rules = [{ name: 'tools', effect: 'allow', read: realpathSync(join(withLfs, '..')) }];
      const { world, reviewer, commit, shell, answering } = await useProject({
        policy: { ...writesAllowed, rules },
      });
      world.env.PATH += `:${realpathSync(withLfs)}`;
      const { stored } = await useGitHost(world);
      world.git('lfs', 'install', '--local');
      world.git('lfs', 'track', '*.bin');
      commit('Picture', { 'logo.bin': 'a picture' });

      const { review } = await answering('git push origin main:mine', reviewer.deny);
      expect([review.warnings[1], review.files, stored.size]).toEqual([
        'Uploads 1 LFS file, of 9 bytes.',
        [],
        0,
      ]);
      expect(await answering('git push origin main:mine')).toMatchObject({ status: 0 });
      expect(String(stored.get(createHash('sha256').update('a picture').digest('hex')))).toBe('a picture');

      execFileSync('rm', ['-r', world.path('.git/lfs/objects')]);
      expect(await shell('git lfs fetch origin main')).toMatchObject({ status: 0 });
      expect(readdirSync(world.path('.git/lfs/objects'), { recursive: true })).toHaveLength(3);
    });
  });
});
