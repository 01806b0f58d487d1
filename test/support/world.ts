import { execFileSync, spawn } from 'node:child_process';
import {
  closeSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  openSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { onTestFinished, TestRunner, vi } from 'vitest';
import { DaemonClient } from '../../server/client/daemon-client';
import { logPath, runFolder } from '../../server/protocol/transport/endpoint';
import { projectRoot } from './machine';
import { endProcessesIn } from './stragglers';

export const airlockBin = join(projectRoot, 'dist', 'airlock.js');

/** What runs Airlock's code in this process, where the test's file has asked for that: see `in-process.ts`. */
function takeHost() {
  const host = TestRunner.getCurrentTest()?.context.host;
  if (!host || host.isTaken) return undefined;
  host.isTaken = true;
  return host;
}

/**
 * A throwaway home, AIRLOCK_HOME and git workspace, with an environment that holds nothing else.
 * In `files`, a name that starts with `~/` is in the home folder, and `{ link }` is a symbolic link.
 */
export function createWorld(files = {}, host?, base = realpathSync(mkdtempSync(join(tmpdir(), 'airlock-')))) {
  const [workspace, home, airlockHome] = ['work', 'home', 'state'].map((name) => join(base, name));
  for (const folder of [workspace, home, airlockHome]) mkdirSync(folder, { recursive: true });
  const env = {
    PATH: `${dirname(process.execPath)}:/usr/local/bin:/usr/bin:/bin`,
    HOME: home,
    AIRLOCK_HOME: airlockHome,
    TZ: 'UTC',
    LANG: 'C.UTF-8',
  };
  const path = (name) => (name.startsWith('~/') ? join(home, name.slice(2)) : resolve(workspace, name));
  const children = new Set();

  /** Starts a program. `output` grows as it runs, and `done` gives its status and output. */
  function start(program, args, { input = '', env: more = {}, ...options } = {}) {
    void host?.prepare(world, { words: args, env: more });
    const child = spawn(program, args, { cwd: workspace, ...options, env: { ...env, ...more } });
    children.add(child);
    const output = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr'])
      child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
    child.stdin.on('error', () => {});
    if (input !== null) child.stdin.end(input);
    const done = new Promise((resolve, reject) => {
      child.on('error', reject).on('close', (status, signal) => resolve({ status, signal, ...output }));
    });
    return { child, output, done };
  }

  const world = {
    base,
    workspace,
    home,
    airlockHome,
    env,
    folders: { home, config: airlockHome, state: airlockHome, machinePolicy: join(base, 'machine.yaml') },
    path,
    start,
    host,
    write(entries) {
      for (const [name, content] of Object.entries(entries)) {
        mkdirSync(dirname(path(name)), { recursive: true });
        if (typeof content === 'object' && 'link' in content) symlinkSync(content.link, path(name));
        else writeFileSync(path(name), content);
      }
    },
    read: (name) => readFileSync(path(name), 'utf8'),
    exists: (name) => existsSync(path(name)),
    git: (...args) => execFileSync('git', args, { cwd: workspace, env, encoding: 'utf8', stdio: 'pipe' }),
    /** Runs the `airlock` command. */
    async airlock(args, options?) {
      if (host?.canRun(args, options)) return host.run(world, args, options);
      // A command that found no daemon listening yet would start a second one.
      if (host) await host.prepare(world, { words: args, env: options?.env });
      return start(process.execPath, [airlockBin, ...args], options).done;
    },
    async airlockJson(args, options?) {
      const { stdout, stderr, status } = await world.airlock([...args, '--json'], options);
      if (status > 1) throw new Error(`airlock ${args.join(' ')} exited ${status}: ${stderr}`);
      return stdout
        .split('\n')
        .filter(Boolean)
        .map((line) => JSON.parse(line));
    },
    /** Starts the daemon unless one runs, and connects as a reviewer. */
    async connect() {
      await host?.prepare(world);
      const connect = () => DaemonClient.connectIfRunning(airlockHome).catch(() => null);
      const running = await connect();
      if (running) return running;
      mkdirSync(runFolder(airlockHome), { recursive: true, mode: 0o700 });
      const log = openSync(logPath(airlockHome), 'a', 0o600);
      const options = { cwd: airlockHome, env, detached: true, stdio: ['ignore', log, log] };
      spawn(process.execPath, [join(dirname(airlockBin), 'daemon.js')], options).unref();
      closeSync(log);
      return vi.waitUntil(connect, { timeout: 60_000, interval: 15 });
    },
    async stopDaemon() {
      const client = await DaemonClient.connectIfRunning(airlockHome).catch(async () => {
        await world.airlock(['daemon', 'stop'], { cwd: base });
      });
      await client?.request('daemon/stop', {}).catch(() => null);
      await client?.closed;
    },
    async dispose() {
      for (const child of children) child.kill('SIGKILL');
      await world.stopDaemon().finally(() => host?.close());
      await endProcessesIn(base);
      execFileSync('chmod', ['-R', 'u+rwx', base]);
      rmSync(base, { recursive: true, force: true });
    },
  };
  world.write({
    '~/.gitconfig': '[user]\nname = Dev\nemail = dev@example.com\n[init]\ndefaultBranch = main\n',
  });
  world.git('init', '-q', '--template=');
  world.write(files);
  return world;
}

/** A world that goes when the running test ends. */
export function useWorld(files?) {
  const world = createWorld(files, takeHost());
  onTestFinished(() => world.dispose());
  return world;
}
