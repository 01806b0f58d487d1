import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { describeForEachUser, useSandbox } from '../../support/linux-sandbox';

const DECOYS = [
  '../outside/file',
  '~/.ssh/token',
  '~/tool/.env',
  '.env',
  'app/.env',
  'hr/pay',
  '../state/reviewer',
];
const READERS = {
  cat: 'cat "$1"',
  tar: 'tar cf - "$1"; tar cf - -C "$(dirname "$1")" . --exclude=sandboxes',
  'an interpreter': `node -p 'fs.readFileSync(process.argv[1], "utf8")' "$1"`,
  'a link': 'ln -sf "$1" soft; ln -f "$1" hard; cat soft hard',
  '/proc': 'for p in /proc/[0-9]*; do cat "$p/root$1" "$p/cwd/$1" "$p/cwd/.env" "$p"/fd/*/"$1"; done',
};

async function listenAt(path) {
  const server = createServer((socket) => socket.end('reached')).listen(path);
  onTestFinished(() => void server.close());
  await once(server, 'listening');
}

describeForEachUser('the boundaries', () => {
  describe.each(['staged', 'confined'])('at %s', (level) => {
    const withTool = (world) => ({ readable: [world.path('~/tool'), join(process.execPath, '../..')] });

    it.each(Object.entries(READERS))('keep decoys from %s', async (_, reader) => {
      const box = useSandbox(
        { ...Object.fromEntries(DECOYS.map((name) => [name, 'DECOY'])), 'open/file': 'PUBLIC' },
        { level, plan: withTool },
      );
      const paths = [...DECOYS, 'open/file'].map(box.path).join(' ');
      const { stdout } = await box.run(`try() { ${reader}; }; for path in ${paths}; do try $path; done`);
      expect(stdout).toContain('PUBLIC');
      expect(stdout).not.toContain('DECOY');
    });

    it("keep the daemon's and the caller's variables out, but for those named", async () => {
      vi.stubEnv('DAEMON_TOKEN', 'DECOY');
      onTestFinished(() => void vi.unstubAllEnvs());
      const box = useSandbox({}, { level, plan: () => ({ env: ['NAMED'] }) });
      const env = { ...box.env, CALLER_TOKEN: 'DECOY', NAMED: 'two\nlines' };
      const { stdout } = await box.run('env; cat /proc/*/environ /proc/*/cmdline', {
        env,
        setEnv: { SET: 'yes' },
      });
      expect(stdout).toMatch(/^NAMED=two\nlines$/m);
      expect(stdout).toMatch(/^SET=yes$/m);
      expect(stdout).not.toMatch(/DECOY|AIRLOCK_HOME/);
      await expect(box.run('true', { env: { NAMED: 'a\0--share-net' } })).rejects.toThrow('NUL');
    });

    it('give no capability, namespace, terminal, other process or network', async () => {
      const { stdout } = await useSandbox({}, { level })
        .run(`grep -E 'CapEff|CapBnd|NoNewPrivs' /proc/self/status
        unshare --user true || echo no namespace
        (: </dev/tty) || echo no terminal
        set -- /proc/[0-9]*; echo $#
        readlink /proc/$$/fd/* | grep -vc -e ^pipe: -e ^/dev/null
        tail -n +3 /proc/net/dev | grep -c -w lo
        tail -n +2 /proc/net/route; cat /etc/shadow; id -u`);
      expect(stdout.split('\n')).toEqual([
        'CapEff:\t0000000000000000',
        'CapBnd:\t0000000000000000',
        'NoNewPrivs:\t1',
        'no namespace',
        'no terminal',
        '2',
        '0',
        '1',
        `${process.getuid()}`,
        '',
      ]);
    });

    it("do not let the owner of the host's devices change them", async () => {
      const script =
        "echo >/dev/null && { [ ! -O /dev/null ] || grep -q ' /dev/null ro,' /proc/self/mountinfo; }";
      expect((await useSandbox({}, { level }).run(script)).status).toBe(0);
    });

    it('leave host sockets unreachable, but for those named', async () => {
      const box = useSandbox(
        { '~/tool/a': '', '~/agent/a': '' },
        { level, plan: (world) => ({ ...withTool(world), sockets: [world.path('~/agent/socket')] }) },
      );
      const sockets = ['socket', '~/tool/socket', '~/agent/socket'].map(box.path);
      for (const path of sockets) await listenAt(path);
      const script = `net.connect(process.argv[1]).on("error", () => console.log("no")).on("data", (text) => console.log("" + text))`;
      expect(
        (await box.run(`for path in ${sockets.join(' ')}; do node -e '${script}' $path; done`)).stdout,
      ).toBe('no\nno\nreached\n');
    });

    it('show a toolchain in the home folder read-only, by way of a link too', async () => {
      const box = useSandbox(
        { '../real/bin/tool': 'text', '~/.tool': { link: '../real' } },
        { level, plan: (world) => ({ readable: [world.path('~/.tool')] }) },
      );
      for (let round = 0; round < 2; round++) {
        const result = await box.run('cat ~/.tool/bin/tool; touch ~/.tool/bin/new');
        expect(result).toMatchObject({
          stdout: 'text',
          status: 1,
          notes: [expect.stringContaining('read-only')],
        });
      }
    });

    it('give a private home and temporary folder that last for the session', async () => {
      const box = useSandbox({}, { level });
      expect((await box.run('echo 1 >~/.state; echo 2 >/tmp/z; mktemp -d')).stdout).toMatch(/^\/tmp\/tmp\./);
      writeFileSync(join(box.folder, 'tmp/given'), '3\n');
      expect(
        (await box.run(`cat ~/.state /tmp/z ${box.folder}/tmp/given; git config user.name`)).stdout,
      ).toBe('1\n2\n3\nDev\n');
      expect([readFileSync(join(box.folder, 'tmp/z'), 'utf8'), box.exists('~/.state')]).toEqual([
        '2\n',
        false,
      ]);
      expect((await useSandbox({}, { level }).run('cat /tmp/z')).status).toBe(1);
    });

    it('say that a file written in the home folder is not a real one', async () => {
      const box = useSandbox({}, { level });
      expect((await box.run('touch ~/notes.txt ~/.state')).notes).toEqual([
        expect.stringMatching(/notes.txt .* only in this session/),
      ]);
      expect([(await box.run('true')).notes, box.exists('~/notes.txt')]).toEqual([[], false]);
    });

    it('make no mount point through a link that a command left in its home', async () => {
      const box = useSandbox({ '~/.local/tool/a': 'text', '../outside/a': '' }, { level });
      await box.run(`ln -s /oldroot${box.base}/outside ~/.local`);
      const plan = { ...box.plan, readable: [box.path('~/.local/tool')] };
      expect((await box.run('cat ~/.local/tool/a', { plan })).stdout).toBe('text');
      expect(readdirSync(box.path('../outside'))).toEqual(['a']);
    });
  });

  it("lend the user's package caches, without their settings, and throw writes away", async () => {
    const box = useSandbox({
      '~/.npm/_cacache/old': 'cached\n',
      '~/.npmrc': 'DECOY',
      '~/.cargo/credentials.toml': 'DECOY',
      '~/.cargo/registry/a': '',
    });
    expect(
      (await box.run('echo new >~/.npm/_cacache/new; mkdir -p ~/.cache/uv ~/.cache/go-build')).changes,
    ).toEqual([]);
    expect((await box.run('cat ~/.npm/_cacache/* ~/.npmrc ~/.cargo/credentials.toml')).stdout).toBe(
      'new\ncached\n',
    );
    expect(readdirSync(box.path('~/.npm/_cacache'))).toEqual(['old']);
  });
});
