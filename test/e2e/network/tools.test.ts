import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, realpathSync } from 'node:fs';
import { createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { WebSocketServer } from 'ws';
import { runInThisProcess } from '../../support/in-process';
import { needs, projectRoot, requires } from '../../support/machine';
import { networkNeeds, reach, useNetworkWorld } from '../../support/network-world';
import { useServer, useSite } from '../../support/servers';
import { airlockBin } from '../../support/world';

runInThisProcess();

const node22 = join(projectRoot, '.cache/code-server/bin/node');
const sshd = join(projectRoot, '.cache/openssh/bin/sshd');
/** Debian keeps a pip here, for its virtual environments. */
const WHEELS = '/usr/share/python-wheels';
const reading = (...paths) => ({ name: 'tools', effect: 'allow', read: paths });
const nodeFolder = dirname(dirname(process.execPath));

function makeRemote(world) {
  world.write({ 'readme.txt': 'from the remote\n' });
  world.git('add', 'readme.txt');
  world.git('commit', '-qm', 'Start');
  world.git('clone', '-q', '--bare', '.', join(world.base, 'shop.git'));
}

/** Git's own CGI program, which would also take a push. */
function serveGit(root, { method, url, headers, body }, response) {
  const [PATH_INFO, QUERY_STRING = ''] = url.split('?');
  const env = {
    PATH: process.env.PATH,
    GIT_PROJECT_ROOT: root,
    GIT_HTTP_EXPORT_ALL: '1',
    REMOTE_USER: 'dev',
    PATH_INFO,
    QUERY_STRING,
  };
  const input = headers['content-encoding'] ? gunzipSync(body) : body;
  const { stdout } = spawnSync('git', ['http-backend'], {
    input,
    env: { ...env, REQUEST_METHOD: method, CONTENT_TYPE: headers['content-type'] },
  });
  const end = stdout.indexOf('\r\n\r\n');
  response
    .writeHead(
      200,
      stdout
        .subarray(0, end)
        .toString()
        .split(/\r\n|: /),
    )
    .end(stdout.subarray(end + 4));
}

function makePackages(world) {
  const info = '../made/tiny-1.0.dist-info';
  world.write({
    '../made/package/package.json': '{"name":"tiny","version":"1.0.0"}',
    '../made/tiny.py': '',
    [`${info}/METADATA`]: 'Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n',
    [`${info}/WHEEL`]: 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
    [`${info}/RECORD`]: '',
  });
  const cwd = world.path('../made');
  execFileSync('/usr/bin/python3', ['-m', 'zipfile', '-c', 'wheel', 'tiny.py', 'tiny-1.0.dist-info'], {
    cwd,
  });
  return {
    tarball: execFileSync('tar', ['cz', 'package'], { cwd }),
    wheel: readFileSync(join(cwd, 'wheel')),
  };
}

describe('real tools', () => {
  requires(
    ...networkNeeds(),
    needs.file(node22),
    needs.file(sshd),
    needs.file(WHEELS),
    needs.program('ssh'),
    needs.program('script'),
  );

  test('under what `init` offers, npm, pip and git download, and cannot upload', async () => {
    const world = await useNetworkWorld({ rules: [reading(nodeFolder)], sandbox: { env: 'PYTHONPATH' } });
    const { tarball, wheel } = makePackages(world);
    makeRemote(world);
    const site = await useSite({
      tls: true,
      answer(seen, response) {
        const { url } = seen;
        if (url.startsWith('/shop.git')) return serveGit(world.base, seen, response);
        if (url === '/simple/tiny/')
          return response
            .setHeader('content-type', 'text/html')
            .end('<a href="/files/tiny-1.0-py3-none-any.whl">tiny</a>');
        const dist = {
          tarball: `${at('npm')}/tiny.tgz`,
          shasum: createHash('sha1').update(tarball).digest('hex'),
        };
        const listing = {
          name: 'tiny',
          'dist-tags': { latest: '1.0.0' },
          versions: { '1.0.0': { name: 'tiny', version: '1.0.0', dist } },
        };
        response.end(
          url.endsWith('.whl')
            ? wheel
            : url.endsWith('.tgz')
              ? tarball
              : JSON.stringify(url === '/tiny' ? listing : {}),
        );
      },
    });
    const at = (name) => `https://${name}.example.test:${site.port}`;
    world.write({
      '~/.npmrc': `registry=${at('npm')}/\r\n//npm.example.test/:_authToken=decoy-token\n`,
      '~/.config/pip/pip.conf': `[global]\nindex-url = ${at('me:decoy-login@pip')}/simple\n`,
      '.npmrc': '@cloned:registry=https://b.example.test/\n',
      'package.json': '{"name":"app","version":"1.0.0"}',
    });
    world.git('remote', 'add', 'origin', `${at('git')}/shop.git`);
    const pip = readdirSync(WHEELS).find((name) => name.startsWith('pip-'));
    const env = { PYTHONPATH: join(WHEELS, pip) };

    expect((await world.airlock(['init', '--yes'], { env })).status).toBe(0);
    const policy = world.read(join(world.airlockHome, 'policy.yaml'));
    expect(policy).not.toMatch(/decoy|b\.example/);
    // Without the remote, git has only the proxy.
    world.git('remote', 'remove', 'origin');
    const { status, stdout, stderr } = await world.shell(
      `set -e; cd /tmp; echo {} >package.json; npm install --fetch-retries 0 --no-update-notifier tiny; python3 -m pip install -q --disable-pip-version-check -t lib tiny; git clone -q ${at('git')}/shop.git
      ls node_modules/tiny/package.json lib/tiny.py; cat shop/readme.txt; ! grep -s decoy .airlock-*`,
      { env, flags: ['--strict'] },
    );
    expect(status, stderr).toBe(0);
    expect(stdout).toMatch(/found 0 vulnerabilities.*lib\/tiny\.py.*from the remote/s);

    const uploads = await world.shell(
      `cd /tmp; git clone -q ${at('git')}/shop.git; cd shop; git commit -q --allow-empty -m x; echo git push | sh; curl -sf -T readme.txt ${at('npm')}/tiny`,
    );
    expect(uploads.stderr).toMatch(/refused POST \S+git-receive-pack.*refused PUT/s);
    expect(
      site.requests.filter(({ method }) => method !== 'GET').map(({ url }) => url.split('/').at(-1)),
    ).toEqual(['bulk', 'git-upload-pack', 'git-upload-pack']);
  });

  test('`init` starts a policy for all workspaces only on a typed yes', async () => {
    const world = await useNetworkWorld(null, {
      files: { '~/.npmrc': 'registry=https://npm.example.test/\n' },
    });
    const userPolicy = join(world.airlockHome, 'policy.yaml');
    await world.airlock(['init', '--yes']);
    expect(world.exists(userPolicy)).toBe(false);
    const { child, output, done } = world.start(
      'script',
      ['-qec', `${process.execPath} ${airlockBin} init --no-drafts`, '/dev/null'],
      { input: null },
    );
    for (const question of [/npm\.example\.test.*without asking\?/s, /Make these edits\?/]) {
      await expect.poll(() => output.stdout).toMatch(question);
      child.stdin.write('y\n');
    }
    await done;
    expect((await world.airlock(['check', 'net', 'https://npm.example.test/tiny'])).status).toBe(0);
  });

  test('git fetches over SSH from an allowed port, and says why not from another host', async () => {
    const server = await useServer(
      createServer({ pauseOnConnect: true }, (socket) => {
        const settings = [`AuthorizedKeysFile=${world.path('login.pub')}`, 'StrictModes=no'].flatMap(
          (setting) => ['-o', setting],
        );
        const args = ['-i', '-f', '/dev/null', '-h', world.path('login'), ...settings];
        // As a made-up user, since for root it needs an account and a folder of the system's.
        const asDev = [
          '--unshare-user',
          '--uid',
          '1000',
          '--dev-bind',
          '/',
          '/',
          '--ro-bind',
          world.path('passwd'),
          '/etc/passwd',
        ];
        spawn('bwrap', [...asDev, realpathSync(sshd), ...args], {
          stdio: [socket, socket, 'ignore'],
          env: world.env,
        });
        socket.destroy();
      }),
    );
    const world = await useNetworkWorld({ rules: [reach('allow', `git.example.test:${server.port}`)] });
    makeRemote(world);
    world.write({ passwd: `dev:*:1000:1000::${world.home}:/bin/sh\n` });
    execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', world.path('login')]);
    const remote = (name) => `ssh://dev@${name}.example.test:${server.port}${world.base}/shop.git`;
    const { stdout, stderr } = await world.shell(
      `GIT_SSH_COMMAND+=" -F none -i $PWD/login -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null"; cd /tmp
      git clone -q ${remote('git')}; cat shop/readme.txt; git ls-remote ${remote('b')} 2>&1`,
    );
    expect(stdout, stderr).toMatch(/^from the remote\nAirlock refused the connection to b\.example\.test/);
    expect([server.connections, stderr.includes('still running')]).toEqual([1, false]);
  });

  test("Node's fetch and WebSocket go through the proxy, and an older Node's failure is explained", async () => {
    const site = await useSite({ tls: true });
    const url = `https://api.example.test:${site.port}/v1`;
    new WebSocketServer({ server: site.server }).on('connection', (socket) => socket.send('over a socket'));
    const world = await useNetworkWorld({
      rules: [reach('allow', url), reading(dirname(dirname(realpathSync(node22))), nodeFolder)],
    });
    const script = `console.log(await (await fetch('${url}')).text()); new WebSocket('${url}').onmessage = ({ data }) => { console.log(data); process.exit(); }`;
    expect((await world.shell(`${realpathSync(node22)} --input-type=module -e "${script}"`)).stdout).toBe(
      'hello\nover a socket\n',
    );
    // Without this variable, every Node is like an older one.
    expect(
      (await world.shell(`env -u NODE_USE_ENV_PROXY node -e "fetch('https://unknown.test')"`)).stderr,
    ).toMatch(/no route and no name lookup.*older Node/);
  });
});
