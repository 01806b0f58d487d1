import { chmodSync, cpSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { describeForEachUser, useSandbox, waitFor } from '../../support/linux-sandbox';
import { needs, requires } from '../../support/machine';

const script = (text) => `#!/bin/sh\n${text}\n`;

/** A sandbox whose policy opens nothing outside the workspace. Files that start with `#!` are programs. */
function useSetup(files, { level = 'staged', plan = {}, path = [], env = () => ({}) } = {}) {
  const box = useSandbox({}, { level });
  const content = typeof files === 'function' ? files(box) : files;
  box.write(content);
  for (const [name, text] of Object.entries(content))
    if (typeof text === 'string' && text.startsWith('#!')) chmodSync(box.path(name), 0o755);
  const isOpen = (one) =>
    ['/usr', '/bin', '/lib', '/etc/passwd', box.workspace].some((open) => one.startsWith(open));
  const command = {
    env: { ...box.env, PATH: [...path.map(box.path), '/usr/bin', '/bin'].join(':'), ...env(box) },
    plan: {
      ...box.plan,
      readable: [],
      hides: (one) => !isOpen(one),
      mayHideBeneath: (one) => !isOpen(one),
      ...plan,
    },
  };
  return { ...box, command, run: (text, more = {}) => box.run(text, { ...command, ...more }) };
}

const readEverything = (box) => `grep -rs DECOY ${box.base} ~; true`;

describe('the settings in /etc', () => {
  requires(needs.bubblewrap(), needs.offline(), needs.root());

  it.for(['staged', 'confined'])(
    'are shown at %s, but for what is private or a credential',
    async (level) => {
      const folder = `/etc/airlock-test-${process.pid}`;
      mkdirSync(join(folder, 'closed'), { recursive: true });
      onTestFinished(() => rmSync(folder, { recursive: true }));
      const files = {
        'flags.conf': 'echo shown\n# password = example\n',
        'login.conf': 'password = DECOY\n',
        'mirror.list': 'deb https://me:DECOY@example.test/ stable\n',
        'server.key': 'DECOY',
        'private.conf': 'DECOY',
        'closed/open.conf': 'DECOY',
      };
      for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
      chmodSync(join(folder, 'private.conf'), 0o640);
      chmodSync(join(folder, 'closed'), 0o750);
      const { stdout } = await useSetup({}, { level }).run(
        `sh -c 'for f in ${folder}/*.conf; do . $f; done'; grep -rs DECOY ${folder}`,
      );
      expect(stdout).toBe('shown\n');
    },
  );
});

describeForEachUser("the user's set-up", () => {
  describe.each(['staged', 'confined'])('at %s', (level) => {
    it('runs each toolchain on PATH, through its links, and shows none of its credentials', async () => {
      const box = useSetup(
        (world) => ({
          // As fnm: a link for each shell, to an alias, to a version.
          '../run/shell-1': { link: world.path('~/fnm/aliases/default') },
          '~/fnm/aliases/default': { link: '../v1' },
          '~/fnm/v1/bin/node': script('cat "$(dirname "$0")/../lib/version"'),
          '~/fnm/v1/lib/version': 'node of fnm\n',
          '~/fnm/v1/etc/npmrc': '_authToken=DECOY',
          '~/fnm/v1/lib/pip.conf': 'index-url = https://me:DECOY@example.test',
          '~/fnm/v1/lib/deep/er/id_rsa': 'DECOY',
          '~/.npm-global/bin/tool': { link: '../lib/node_modules/tool/cli' },
          '~/.npm-global/lib/node_modules/tool/cli': script('cat ~/.npm-global/lib/node_modules/other/text'),
          '~/.npm-global/lib/node_modules/other/text': 'global package\n',
          // As rustup and pyenv: a stand-in that picks a version by files elsewhere.
          '~/.cargo/bin/rustup': script('cat ~/.rustup/toolchains/one/name'),
          '~/.rustup/toolchains/one/name': 'rust\n',
          '~/.cargo/credentials.toml': 'DECOY',
          '~/.manager/shims/python': script('cat ~/.manager/versions/$(cat ../.python-version)'),
          '~/.manager/versions/3.1': 'python 3.1\n',
          '../.python-version': '3.1',
          // As pipx: a script whose interpreter is in an environment of its own.
          '~/.local/bin/lint': `#!${world.path('~/apps/lint/bin/run')}\n`,
          '~/apps/lint/bin/run': script('cat ~/apps/lint/lib/text'),
          '~/apps/lint/lib/text': 'own interpreter\n',
          '~/apps/lint/notes.txt': 'DECOY',
          '~/.local/share/app/session': 'DECOY',
          '~/bin/mine': { link: '../project/mine' },
          '~/bin/deploy': script(`echo ghp_${'DECOY'.repeat(7)}`),
          '~/bin/backup': script('export DB_PASSWORD=DECOY'),
          '~/bin/upload': script('curl https://me:DECOY@example.test'),
          '~/bin/synced': { link: '../Sync/synced' },
          '~/Sync/synced': script('cat ~/Sync/lib/text'),
          '~/Sync/lib/text': 'among documents\n',
          '~/Sync/letter.txt': 'DECOY',
          '~/bin/app': { link: '../.local/share/kit/app' },
          '~/.local/share/kit/app': script('cat ~/.local/share/kit/text'),
          '~/.local/share/kit/text': 'application\n',
          '~/.local/share/kit/login.json': '{ "token": "DECOY" }',
          '~/bin/deploy.conf': 'password = DECOY',
          '~/bin/secret': { link: '../diary/today' },
          '~/project/mine': script('echo from a project'),
          '~/project/.git/config': 'DECOY',
          '~/project/plans.txt': 'DECOY',
          '~/diary/today': 'DECOY',
          '~/greet': script('echo from home'),
          '~/notes.txt': 'DECOY',
        }),
        {
          level,
          path: [
            '../run/shell-1/bin',
            '~/.npm-global/bin',
            '~/.cargo/bin',
            '~/.manager/shims',
            '~/.local/bin',
            '~/bin',
            '~/.',
          ],
        },
      );
      const result = await box.run(
        `node; tool; rustup; python; lint; mine; greet; synced; app; touch ~/fnm/v1/lib/new; ${readEverything(box)}`,
      );
      expect(result.stdout).toBe(
        'node of fnm\nglobal package\nrust\npython 3.1\nown interpreter\nfrom a project\nfrom home\namong documents\napplication\n',
      );
      expect([result.notes, box.exists('~/fnm/v1/lib/new')]).toEqual([[], false]);
      expect(
        ['~/notes.txt', '~/fnm/v1/lib/pip.conf', '~/bin/mine', '~/none'].map((name) =>
          result.withheld.whyAbsent(box.path(name)),
        ),
      ).toEqual(['outside', 'hidden', null, null]);
    });

    it('lends browsers, but not their profiles', async () => {
      const box = useSetup(
        {
          '~/.cache/ms-playwright/chromium-1200/chrome': script('echo browser'),
          '~/.cache/ms-playwright/mcp-chrome-123/Cookies': 'DECOY',
        },
        { level },
      );
      expect(
        (await box.run(`~/.cache/ms-playwright/chromium-1200/chrome; ${readEverything(box)}`)).stdout,
      ).toBe('browser\n');
    });

    it("lets a session's commands stop each other's processes, and no one else's", async () => {
      const box = useSandbox({}, { level });
      const first = await box.run('sleep 41 & echo $! >/tmp/pid; SECRET=DECOY setsid sleep 42 &');
      await box.run('sleep 43 &', { owner: 'another' });
      await box.run('sleep 44 &', { hasPrivateProcesses: true });
      const sleepers = "cat /proc/*/cmdline | tr '\\0' ' ' | grep -o 'sleep 4[0-9]'";
      expect(
        (await box.run(`${sleepers}; grep -sh DECO[Y] /proc/*/environ; ls /proc/$(cat /tmp/pid)/root/`))
          .stdout,
      ).toBe('sleep 41\nsleep 42\n');
      expect((await box.run('kill $(cat /tmp/pid) && kill -9 -1; kill -9 1')).status).toBe(0);
      await (await first.later.last).release();
      expect((await box.run(sleepers)).stdout).toBe('');
      expect((await box.run(sleepers, { owner: 'another' })).stdout).toBe('sleep 43\n');
    });
  });

  it('follows no link that a command could have made', async () => {
    const box = useSetup(
      (world) => ({
        '~/diary/bin/tool': script('echo DECOY'),
        'node_modules/.bin/tool': { link: world.path('~/diary/bin/tool') },
        bin: { link: world.path('~/diary/bin') },
        '../outer': { link: world.path('bin') },
      }),
      { path: ['node_modules/.bin', 'bin', '../outer'] },
    );
    const { stdout, withheld } = await box.run(`tool; ${readEverything(box)}`);
    expect([stdout, withheld.toolchains]).toEqual([
      '',
      [{ folder: box.path('node_modules/.bin'), programs: ['tool'], replaced: [] }],
    ]);
  });

  it('sees a switch of version at once', async () => {
    const box = useSetup(
      { '~/a/bin/tool': script('echo a'), '~/b/bin/tool': script('echo b'), '~/now': { link: 'a' } },
      { path: ['~/now/bin'] },
    );
    expect((await box.run('tool')).stdout).toBe('a\n');
    rmSync(box.path('~/now'));
    box.write({ '~/now': { link: 'b' } });
    expect((await box.run('tool')).stdout).toBe('b\n');
  });

  it('says which programs are other versions where a rule closes a toolchain', async () => {
    const restrictions = {
      key: 'closed',
      hides: (path) => path.includes('/closed'),
      mayHideBeneath: () => false,
    };
    const box = useSetup(
      { '~/closed/bin/env': script('echo DECOY'), '~/closed/bin/only': script('') },
      { path: ['~/closed/bin'], plan: { restrictions } },
    );
    const { stdout, notes, withheld } = await box.run('env echo system');
    expect([stdout, notes]).toEqual([
      'system\n',
      [expect.stringMatching(/closed\/bin are closed .* other versions .*: env\./)],
    ]);
    expect(withheld.toolchains).toEqual([
      { folder: box.path('~/closed/bin'), programs: ['env', 'only'], replaced: ['env'] },
    ]);
  });

  it("lends caches where the user's variables put them, without their logins, and throws writes away", async () => {
    const box = useSetup(
      {
        '../cache/pre-commit/a': 'hooks\n',
        '../cache/app/session': 'DECOY',
        '../go/a': 'go\n',
        '~/.ccache/a': 'objects\n',
        '~/.ccache/ccache.conf': 'remote_storage = https://me:DECOY@example.test',
        '../gradle/wrapper/dists/a': 'gradle\n',
        '../gradle/gradle.properties': 'DECOY',
        '~/.config/app/session': 'DECOY',
      },
      {
        env: ({ path }) => ({
          XDG_CACHE_HOME: path('../cache'),
          GOCACHE: path('../go'),
          GRADLE_USER_HOME: path('../gradle'),
          UV_CACHE_DIR: path('~/.config'),
        }),
      },
    );
    const { stdout, status } = await box.run(
      `set -e; cat $XDG_CACHE_HOME/pre-commit/a $GOCACHE/a ~/.ccache/a $GRADLE_USER_HOME/wrapper/dists/a; touch $GOCACHE/new $GRADLE_USER_HOME/new; ! grep -rs DECOY ${box.base}`,
    );
    expect([stdout, status, readdirSync(box.path('../go'))]).toEqual([
      'hooks\ngo\nobjects\ngradle\n',
      0,
      ['a'],
    ]);
  });

  it("ends one command's processes at its limit, and leaves an earlier one's", async () => {
    const box = useSandbox();
    await box.run('sleep 45 & echo $! >/tmp/kept');
    const plan = { ...box.plan, limits: { ...box.plan.limits, output: 10 } };
    const stopped = await box.run('setsid sleep 46 & echo $! >/tmp/ended; yes', { plan });
    expect([stopped.status, stopped.later]).toEqual([137, undefined]);
    expect(
      (await box.run('for name in kept ended; do kill -0 $(cat /tmp/$name); echo $?; done')).stdout,
    ).toBe('0\n1\n');
  });

  it("shows a server's log to its owner's later commands as it grows, and nothing that a link leads to", async () => {
    const box = useSandbox({ '~/diary/a.log': 'DECOY' });
    const server = `mkdir logs; exec >logs/a.log; ln -s ${box.path('~/diary/a.log')} b.log; echo one; touch /tmp/up; ${waitFor('go')}; echo two; touch /tmp/done; sleep 60`;
    const first = await box.run(`(${server}) & ${waitFor('up')}`);
    expect((await box.run('cat logs/a.log', { owner: 'another' })).stdout).toBe('');
    const later = await box.run(`cat logs/a.log b.log; touch /tmp/go; ${waitFor('done')}; cat logs/a.log`);
    expect([later.stdout, later.changes]).toEqual(['one\none\ntwo\n', []]);

    // The log's start lands only now, as after a review, and the rest is not in conflict with it.
    const log = box.path('logs/a.log');
    const { after } = first.changes.find(({ path }) => path === log);
    cpSync(after.content.path, log, { preserveTimestamps: true });
    await box.run('kill -9 -1');
    expect((await first.later.last).stale).not.toContain(log);
  });

  it('says who holds a port, and what a daemon wrote for a later command, which is judged once it ends', async () => {
    const box = useSandbox();
    const daemon = `require("net").createServer((socket) => { fs.writeFileSync("built", ""); socket.end() }).listen(8126, () => fs.writeFileSync("/tmp/up", ""))`;
    const first = await box.run(`node -e '${daemon}' & ${waitFor('up')}`);
    expect((await box.run('cat </dev/tcp/127.0.0.1/8126')).notes).toEqual([
      expect.stringMatching(/wrote \S+\/built\. .*`kill \d+`/),
    ]);
    const [note] = (await box.run('lsof -ti :8126')).notes;
    await box.run(/port 8126 is held by \S+ \(`(kill \d+)`/.exec(note)[1]);
    expect((await first.later.last).changes.map(({ path }) => path)).toEqual([box.path('built')]);
  });
});
