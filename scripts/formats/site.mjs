import { execFile, execFileSync } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { lock } from 'proper-lockfile';
import { WebSocket } from 'ws';
import { root } from '../lib/shell.mjs';

/** Stored files are named and chained by hashes of the workspace's path, so every sample lives at this one. */
const BASE = '/tmp/airlock-sample';
/** What Airlock makes again by itself. */
const NOT_STORED = /^state\/(run|bin|program|sandboxes|terminal)(\/|$)/;

/** Not by a recursive `readdir`, which would follow a sandbox's links out of the site. */
function storedIn(folder) {
  return fs.readdirSync(join(BASE, folder), { withFileTypes: true }).flatMap((entry) => {
    const name = join(folder, entry.name);
    return NOT_STORED.test(name) ? [] : [name, ...(entry.isDirectory() ? storedIn(name) : [])];
  });
}

/** A workspace, home and state folder at the samples' path, used by the build in `dist`. */
export async function openSite(dist, sample) {
  const release = await lock(BASE, {
    realpath: false,
    retries: { retries: 600, factor: 1, minTimeout: 200 },
  });
  fs.rmSync(BASE, { recursive: true, force: true });
  fs.mkdirSync(BASE, { mode: 0o700 });
  const [workspace, home, state] = ['work', 'home', 'state'].map((name) => join(BASE, name));
  for (const [name, { mode, text, base64, isWhiteout }] of Object.entries(sample?.files ?? {})) {
    if (name.endsWith('/')) fs.mkdirSync(join(BASE, name), { mode });
    else if (isWhiteout) execFileSync('mknod', [join(BASE, name), 'c', '0', '0']);
    else fs.writeFileSync(join(BASE, name), text ?? Buffer.from(base64, 'base64'), { mode });
  }
  for (const folder of [workspace, home, state]) fs.mkdirSync(folder, { recursive: true });
  const env = {
    PATH: '/usr/bin:/bin',
    HOME: home,
    AIRLOCK_HOME: state,
    TZ: 'UTC',
    NODE_OPTIONS: `--require ${JSON.stringify(join(root, 'scripts/formats/preload.cjs'))}`,
    SAMPLE_CLOCK_SHIFT: String(sample ? Date.parse(sample.made) + 60_000 - Date.now() : 0),
  };

  // It takes nothing while a sample is made, so that spans stay in the outbox.
  const collector = createServer((request, response) => {
    request.on('data', (chunk) => (site.collected += chunk));
    request.on('end', () => response.writeHead(sample ? 200 : 503).end('{}'));
  });
  await once(collector.listen(0, '127.0.0.1'), 'listening');

  const run = (program, args, { input = '', status = 0, env: more, awaitsReply } = {}) =>
    new Promise((resolve, reject) => {
      const options = { cwd: workspace, env: { ...env, ...more } };
      const { stdin, stdout: replies } = execFile(program, args, options, (error, stdout, stderr) =>
        (error?.code ?? 0) === status
          ? resolve(stdout)
          : reject(new Error(`${args.join(' ')}: ${stdout}${stderr}`)),
      );
      stdin.on('error', () => {}).write(input);
      if (awaitsReply) replies.once('data', () => stdin.end());
      else stdin.end();
    });

  const site = {
    workspace,
    collector: `http://127.0.0.1:${collector.address().port}`,
    collected: '',
    run,
    airlock: (args, options) => run(process.execPath, [join(dist, 'airlock.js'), ...args], options),
    json: async (args, options) =>
      (await site.airlock([...args, '--json'], options)).split('\n').filter(Boolean).map(JSON.parse),
    read: (name) => fs.readFileSync(join(workspace, name), 'utf8'),
    write(name, content) {
      fs.mkdirSync(dirname(join(workspace, name)), { recursive: true });
      fs.writeFileSync(join(workspace, name), content);
    },
    /** One request as the editor makes it, to the running daemon. */
    async request(method, params) {
      const headers = { authorization: `Bearer ${site.read('../state/run/reviewer')}` };
      const socket = new WebSocket(`ws+unix:${state}/run/daemon.sock:/rpc`, { headers });
      await once(socket, 'open');
      socket.send(
        JSON.stringify({ jsonrpc: '2.0', id: 1, method, params: { folder: workspace, ...params } }),
      );
      const { result, error } = JSON.parse((await once(socket, 'message'))[0]);
      socket.close();
      if (error) throw new Error(`${method}: ${error.message}`);
      return result;
    },
    /** Every file and folder, as a sample holds them. */
    files() {
      const names = storedIn('');
      const entries = names.sort().map((name) => {
        const stats = fs.statSync(join(BASE, name));
        const mode = stats.mode & 0o777;
        if (stats.isDirectory()) return [`${name}/`, { mode }];
        if (stats.isCharacterDevice()) return [name, { isWhiteout: true }];
        const bytes = fs.readFileSync(join(BASE, name));
        const isText = !name.endsWith('.bin') && Buffer.from(bytes.toString()).equals(bytes);
        return [
          name,
          { mode, ...(isText ? { text: bytes.toString() } : { base64: bytes.toString('base64') }) },
        ];
      });
      return Object.fromEntries(entries);
    },
    async close() {
      await site.airlock(['daemon', 'stop']);
      collector.close().closeAllConnections();
      fs.rmSync(BASE, { recursive: true, force: true });
      await release();
    },
  };
  return site;
}
