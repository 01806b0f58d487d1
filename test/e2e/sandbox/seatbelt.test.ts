import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { SeatbeltSandbox } from '../../../server/sandbox/macos/seatbelt-sandbox';
import { useRealFiles } from '../../support/platforms/host-sandbox';
import { needs, projectRoot, requires } from '../../support/machine';

const node22 = join(projectRoot, '.cache/code-server/bin/node');
const script = join(projectRoot, 'dist/seatbelt-worker.js');
const use = (files?, settings?) =>
  useRealFiles((options) => new SeatbeltSandbox(options, { worker: [node22, script], ...settings }), files);

async function serve() {
  const asked = [];
  const server = createServer((request, response) => response.end(`answer ${asked.push(request.url)}`));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return { asked, port: server.address().port };
}

describe("the macOS sandbox, on its library's Linux back end", () => {
  requires(
    needs.bubblewrap(),
    needs.offline(),
    needs.file(node22),
    ...['socat', 'rg', 'curl'].map(needs.program),
  );

  it('passes streams and status, and finds writes that the policy is to judge', async () => {
    const { run, sandbox } = use({ a: 'old', '.vscode/tasks.json': '' });
    const result = await run(`cat >a; echo 1 >.vscode/tasks.json; echo "it's !out"; exit 3`, {
      input: 'new',
    });
    expect(result).toMatchObject({
      status: 3,
      stdout: "it's !out\n",
      stderr: '',
      summary: ['M .vscode/tasks.json', 'M a'],
    });
    expect(sandbox.level).toBe('confined');
  });

  it('keeps decoys out of reach, also one that appears between commands', async () => {
    const { run, home, base, airlockHome, read, ...world } = use({
      '.env': 'decoy',
      '~/token': 'decoy',
      '../other': 'decoy',
      open: 'plain',
    });
    await run('true');
    world.write({ 'app/.env': 'decoy', [join(airlockHome, 'key')]: 'decoy' });
    const { stdout, summary } = await run(
      `cat open .env app/.env ${home}/token ${base}/other ${airlockHome}/key; echo x >.env; echo x >${base}/other`,
    );
    expect([stdout, summary, read('.env'), read('../other')]).toEqual(['plain', [], 'decoy', 'decoy']);
  });

  it('blocks a denied write, and takes a name with pattern characters as it is', async () => {
    const { run, read } = use({ '[id].ts': 'old', 'i.ts': 'old' });
    const plan = { deniesWrite: (path) => path.endsWith('[id].ts') };
    expect((await run(`echo new | tee '[id].ts' i.ts`, { plan })).summary).toEqual(['M i.ts']);
    expect(read('[id].ts')).toBe('old');
  });

  it("has a private home with the user's toolchain and git identity, and the session's temporary folder", async () => {
    const { run, home, folder, read } = use({ '~/.tool/version': '7\n', a: '' });
    const { stdout } = await run(
      'cat ~/.tool/version; echo t >$TMPDIR/t; git add -A; git commit -qm a; git log --format=%ae',
      {
        plan: { readable: [join(home, '.tool')] },
      },
    );
    expect([stdout, read(join(folder, 'tmp/t'))]).toEqual(['7\ndev@example.com\n', 't\n']);
  });

  it("uses the command's variables only inside", async () => {
    const { run, env, path, base, exists } = use({ 'start.sh': 'echo ran; echo x >"$MARK"' });
    const more = { BASH_ENV: path('start.sh'), MARK: join(base, 'mark'), DECOY: 'decoy' };
    const { stdout } = await run('echo "[$DECOY]"', {
      env: { ...env, ...more },
      plan: { env: ['BASH_ENV', 'MARK'] },
    });
    expect([stdout, exists('../mark')]).toEqual(['ran\n[]\n', false]);
  });

  it("does not take the user's edit of a hidden file for the command's", async () => {
    const world = use({ '.env': 'old' });
    const { stdin, done } = await world.start('echo new >a; cat', { input: null });
    world.write({ '.env': 'mine' });
    stdin.end();
    expect((await done).summary).toEqual(['A a']);
  });

  it('has a terminal', async () => {
    const terminal = { columns: 91, rows: 17 };
    expect((await use().run('stty size', { terminal, input: null })).stdout).toBe('17 91\r\n');
  });

  it('reaches the proxy and nothing else', async () => {
    const [proxy, other] = [await serve(), await serve()];
    const { stdout } = await use({}, { proxyPort: proxy.port }).run(
      `curl -s --retry 3 --retry-connrefused http://site.test/; curl -s --noproxy '*' http://127.0.0.1:${other.port}/`,
    );
    expect([stdout, proxy.asked, other.asked]).toEqual(['answer 1', ['http://site.test/'], []]);
  });

  it('reaches nothing without a proxy', async () => {
    const { asked, port } = await serve();
    const { stdout } = await use().run(
      `curl -s --retry 3 --retry-connrefused --noproxy '' -o /dev/null -w '%{http_code}' http://127.0.0.1:${port}/`,
    );
    expect([stdout, asked]).toEqual(['403', []]);
  });

  it.runIf(Number.parseInt(process.versions.node, 10) < 22)('says which Node it needs', async () => {
    await expect(use({}, { worker: [process.execPath, script] }).run('true')).rejects.toThrow(
      'needs Node 22.12',
    );
  });

  it('runs nothing where its worker cannot start', async () => {
    const { run, exists } = use({}, { worker: [node22, '/no/such/worker.js'] });
    await expect(run('touch a')).rejects.toThrow('The sandbox could not start');
    expect(exists('a')).toBe(false);
  });
});
