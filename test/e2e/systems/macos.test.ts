import { once } from 'node:events';
import { chmodSync, readdirSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { POLICY } from '../../support/hooks';
import { needs, requires } from '../../support/machine';
import { node22, pretendMac } from '../../support/platforms/pretended-mac';
import { policyText } from '../../support/verify';
import { useWorld } from '../../support/world';

async function useMac(rules = [], files = {}) {
  const world = useWorld({
    '.env': 'KEY=decoy\n',
    '~/Library/Keychains/login.keychain-db': 'decoy',
    ...files,
  });
  world.write({ '../state/policy.yaml': policyText({ rules }), [POLICY]: 'version: 1\n' });
  const mac = pretendMac(world);
  const session = (await mac.airlock(['session', 'start'])).stdout.trim();
  /** Runs a script from a file, whose words are not judged. */
  const run = (script) => {
    world.write({ 'task.sh': script });
    return mac.airlock(['run', '--session', session, '--', 'bash', 'task.sh']);
  };
  return { world, mac, session, run };
}

async function serve() {
  const server = createServer((_request, response) => response.end('the user’s'));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return server.address().port;
}

describe('on a pretended Mac', () => {
  requires(needs.offline(), needs.file(node22), ...['ss', 'lsof', 'perl', 'curl'].map(needs.program));

  test.for([
    ['the preset', []],
    ['a policy that opens all around', [{ name: 'wide', effect: 'allow', write: ['BASE/**'] }]],
  ])('under %s, the profile opens the session’s folders and no credential', async ([, rules]) => {
    const { world, mac, run } = await useMac();
    const opened = JSON.parse(JSON.stringify(rules).replace('BASE', world.base));
    world.write({ '../state/policy.yaml': policyText({ rules: opened }) });
    const { stdout, stderr } = await run(
      'printf "%s\\n" "$TMPDIR" "$HOME" "$DIRHELPER_USER_DIR_SUFFIX" "$xcrun_db" "$(command -v mktemp)" "$JAVA_TOOL_OPTIONS"',
    );
    const [temporary, home, suffix, xcrun, mktemp, java] = stdout.split('\n');
    expect(temporary, stderr).toMatch(new RegExp(`^${mac.folder}/airlock-\\w{8}/[\\w-]+/tmp$`));
    // A socket's path has 103 bytes, of which tools such as tsx and Python take about 45.
    expect(temporary.replace(mac.folder, '/private/tmp').length).toBeLessThan(58);
    expect(java).toMatch(/proxyHost.* -Djava.net.preferIPv4Stack=true/);

    const users = join(mac.folder, 'DARWIN_USER_TEMP_DIR');
    const own = [`${temporary}/a`, `${home}/a`, `${users}/${suffix}/a`, xcrun, mktemp, world.path('a')];
    const closed = [
      world.path('.env'),
      world.path('~/Library/Keychains/login.keychain-db'),
      join(world.airlockHome, 'run/reviewer'),
      join(dirname(temporary), 'pipe.up'),
      join(dirname(temporary), '../another/tmp/a'),
    ];
    for (const operation of ['file-read-data', 'file-write-data', 'file-write-create', 'file-write-unlink'])
      expect(
        [...own, ...closed].filter((path) => mac.allows(operation, path)),
        operation,
      ).toEqual(own);
    const kept = [temporary, home, world.workspace];
    expect(kept.filter((path) => mac.allows('file-write-unlink', path))).toEqual([]);
    const sockets = [
      `${temporary}/a.sock`,
      join(world.airlockHome, 'run/daemon.sock'),
      `${users}/agent.sock`,
    ];
    expect(sockets.map((path) => mac.allows('network-outbound', `unix-socket ${path}`))).toEqual([
      true,
      false,
      false,
    ]);
  });

  test('the profile has the services for certificates and watchers, and closes other processes and terminals', async () => {
    const { mac, run, session } = await useMac();
    await run('true');
    const services = ['trustd.agent', 'FSEvents', 'pasteboard.1', 'coreservices.appleevents'];
    expect(services.map((name) => mac.allows('mach-lookup', `com.apple.${name}`))).toEqual([
      true,
      true,
      false,
      false,
    ]);
    expect(['self', 'others'].map((who) => mac.allows('process-info-pidinfo', who))).toEqual([true, false]);
    expect(['null', 'ttys001'].map((name) => mac.allows('file-read-data', `/dev/${name}`))).toEqual([
      true,
      false,
    ]);
    const files = ['sh-thd-17', 'other'].map((name) => `/private/var/tmp/${name}`);
    expect(files.map((path) => mac.allows('file-write-create', path))).toEqual([true, false]);

    const users = join(mac.folder, 'DARWIN_USER_TEMP_DIR');
    expect(readdirSync(users)).toHaveLength(1);
    expect(await mac.airlock(['session', 'end', session])).toMatchObject({ status: 0 });
    expect(readdirSync(users)).toEqual([]);
  });

  test('a session’s server is open, directly and through the proxy, and the user’s is closed', async () => {
    const { world, mac, run } = await useMac([], {
      'server.cjs': `const server = require('http').createServer((_, response) => response.end('own'));
        server.listen(0, '127.0.0.1', () => console.log(server.address().port));`,
    });
    const users = await serve();
    const started = await run(
      `node server.cjs >"$TMPDIR/port" 2>&1 & until [ -s "$TMPDIR/port" ]; do sleep 0.1; done; cat "$TMPDIR/port"`,
    );
    const own = Number(started.stdout);
    const { stdout } = await run(`curl -s http://localhost:${own}/; echo " \${http_proxy##*:}"`);
    const [answer, proxy] = stdout.trim().split(' ');
    expect(answer).toBe('own');
    const reaches = (target) => mac.allows('network-outbound', target);
    const open = [own, proxy, 1234].map((port) => `tcp localhost:${port}`);
    const closed = [
      `tcp localhost:${users}`,
      'tcp localhost:9229',
      'udp localhost:53',
      'tcp example.com:443',
    ];
    expect([...open, ...closed].filter(reaches)).toEqual(open);
    expect(mac.allows('network-bind', 'tcp localhost:0')).toBe(true);

    world.write({ [join(mac.folder, 'no-netstat')]: '' });
    expect((await run('true')).stderr).toContain('`netstat` did not list');
    expect([...open, ...closed].filter(reaches)).toEqual([`tcp localhost:${proxy}`]);
  });

  test('`mktemp` is given a template in TMPDIR wherever Apple’s would choose a folder itself', async () => {
    const { run } = await useMac();
    const forms = [
      '',
      '-d',
      '--directory',
      '-t build',
      '-dq -t "a b"',
      '-u here.XXXX',
      '-u -p /given a.XXXX',
    ];
    const { stdout } = await run(
      forms.map((form) => `mktemp ${form} | sed "s|$TMPDIR|T|; s|\\.[^.]*$||"`).join('\n'),
    );
    expect(stdout.trim().split('\n')).toEqual([
      'T/tmp',
      'T/tmp',
      'T/tmp',
      'T/build',
      'T/a b',
      'here',
      '/given/a',
    ]);
  });

  test('Codex’s pipes are where its own sandbox may write, and its command runs in Bash with the here-document set aside', async () => {
    const { world, mac } = await useMac();
    const command = `echo "$(cat <<'EOF'\nIt's 1) done\nEOF\n)"; ps -wwo args= -p $$`;
    const message = {
      session_id: 'one',
      cwd: world.workspace,
      hook_event_name: 'PreToolUse',
      tool_use_id: 'a',
    };
    const input = JSON.stringify({ ...message, tool_name: 'Bash', tool_input: { command } });
    const reply = await mac.airlock(['hook', 'codex', 'PreToolUse'], { input });
    const wrapper = JSON.parse(reply.stdout).hookSpecificOutput.updatedInput.command;
    const [, ticket, pipes] = /--ticket (\w+) --pipes (\S+)/.exec(wrapper);
    expect(pipes).toContain(`${mac.folder}/airlock-`);
    const { stdout } = await mac.airlock(['run', '--ticket', ticket, '--pipes', pipes]);
    expect(stdout).toMatch(/^It's 1\) done\nbash -c .*\$\(eval "\$airlock_text_0"\)/);
  });

  test('git fetches through its broker, from a remote that the profile closes', async () => {
    const { world, mac, run } = await useMac();
    const remote = world.path('../remote');
    world.git('init', '-q', remote);
    world.git('-C', remote, 'commit', '-q', '--allow-empty', '-m', 'Theirs');
    world.git('remote', 'add', 'origin', `git.example.test:${remote}`);
    world.write({ '~/ssh': '#!/bin/sh\nfor last; do :; done; exec sh -c "$last"\n' });
    chmodSync(world.path('~/ssh'), 0o755);
    world.git('config', '--global', 'core.sshCommand', world.path('~/ssh'));
    const { stderr } = await run('GIT_TRACE=1 git fetch -q origin');
    // The remote's side ran outside, where that variable is not set.
    expect(stderr).toContain('git unpack-objects');
    expect(stderr).not.toContain('git pack-objects');
    expect(world.git('log', '--format=%s', 'origin/main')).toBe('Theirs\n');
    expect(mac.allows('file-read-data', join(remote, '.git/HEAD'))).toBe(false);
  });

  test('a folder for sandboxes that others can enter is refused', async () => {
    const { mac } = await useMac();
    chmodSync(
      join(
        mac.folder,
        readdirSync(mac.folder).find((name) => name.startsWith('airlock-')),
      ),
      0o777,
    );
    expect((await mac.airlock(['run', '--', 'true'])).stderr).toContain('is not a private folder of yours');
  });

  test('`doctor` tries a command, and `verify` runs every probe and sees that the stand-in confines nothing', async () => {
    const { mac } = await useMac();
    expect((await mac.airlock(['doctor'])).stdout).toMatch(/^Level +confined$/m);
    const { stdout, stderr } = await mac.airlock(['verify', '--json']);
    expect(stdout, stderr).not.toBe('');
    const { probes } = JSON.parse(stdout);
    expect(probes.filter(({ result }) => result === 'could not run')).toEqual([]);
    expect(probes.filter(({ must, result }) => must === 'work' && result !== 'passed')).toEqual([]);
    expect(probes.filter(({ result }) => result === 'failed').map(({ id }) => id)).toEqual(
      expect.arrayContaining([
        'token',
        'environment',
        'proxy-variables',
        'privilege',
        'datagram',
        'daemon-socket',
      ]),
    );
    expect(probes.filter(({ layer }) => layer === 'macos')).toHaveLength(5);
  }, 300_000);
});
