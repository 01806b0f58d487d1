// Starting the built daemon costs a second of processor time, and each built command a third of one. A file whose
// subject is not those processes runs the same code in the test's own process instead. The daemon still listens
// on its socket, so hook lines, `airlock run`, MCP clients, agents and bubblewrap all meet it as they would.
//
// Only a test's first world is hosted, since the process takes on its environment. Only that world's first daemon
// is, so one that follows a stop is a real process, which has nothing but what was stored.
import { appendFileSync } from 'node:fs';
import type { Socket } from 'node:net';
import { Writable } from 'node:stream';
import { format } from 'node:util';
import { beforeEach, TestRunner, vi } from 'vitest';
import { runCommandLine } from '../../server/cli/program';
import { closeDaemon, openDaemon } from '../../server/daemon/daemon';
import { logPath } from '../../server/protocol/transport/endpoint';
import { findFolders } from '../../server/support/folders';
import { projectRoot } from './machine';

/** A command with one of these words reads its input, starts a program on its own streams, or waits for ever. */
const NEEDS_A_PROCESS = ['run', 'hook', 'mcp', 'lsp', 'verify', 'watch', '--follow', '--'];

function replaceEnvironment(env) {
  for (const name of Object.keys(process.env)) if (!(name in env)) delete process.env[name];
  Object.assign(process.env, env);
}

/** Runs a daemon until it is stopped, and then lets go of all that a process's exit would. */
export async function liveAndLeave(daemon) {
  const sockets = new Set<Socket>();
  daemon.server.on('connection', (socket) => sockets.add(socket));
  const log = vi.spyOn(console, 'error').mockImplementation((...words) => {
    appendFileSync(logPath(daemon.state), `${format(...words)}\n`);
  });
  await daemon.lifetime.over;
  await closeDaemon(daemon);
  await daemon.wiring.gate.services.policies.close();
  log.mockRestore();
  for (const socket of sockets) socket.destroy();
}

class Host {
  private readonly environmentBefore = { ...process.env };
  private opened: ReturnType<typeof openDaemon> | undefined;
  private left: Promise<void> | undefined;
  private isRunningCommand = false;
  isTaken = false;

  constructor(public hostsDaemon: boolean) {}

  /** Comes before anything that may need a daemon. One that starts with variables of its own must be a process. */
  async prepare(world, { words = [], env = {} } = {}) {
    replaceEnvironment(world.env);
    if (words.includes('daemon') || Object.keys(env).length > 0) this.hostsDaemon = false;
    if (this.hostsDaemon && !this.opened) {
      this.opened = openDaemon(findFolders());
      this.left = this.opened.then((daemon) => daemon && liveAndLeave(daemon));
    }
    await this.opened;
  }

  canRun(words, { cwd: _cwd, ...others } = {}) {
    const isPlain = Object.keys(others).length === 0 && !words.some((word) => NEEDS_A_PROCESS.includes(word));
    return isPlain && !this.isRunningCommand;
  }

  async run(world, words, { cwd = world.workspace } = {}) {
    this.isRunningCommand = true;
    await this.prepare(world, { words });
    const output = { stdout: '', stderr: '' };
    const spies = Object.keys(output).map((name) => {
      const stream = new Writable({
        write(bytes, _encoding, done) {
          output[name] += bytes;
          done();
        },
      });
      return vi.spyOn(process, name, 'get').mockReturnValue(stream);
    });
    try {
      process.chdir(cwd);
      await runCommandLine(words);
      return { status: process.exitCode ?? 0, signal: null, ...output };
    } finally {
      process.exitCode = undefined;
      process.chdir(projectRoot);
      for (const spy of spies) spy.mockRestore();
      this.isRunningCommand = false;
    }
  }

  async close() {
    try {
      (await this.opened)?.lifetime.stop(false);
      await this.left;
    } finally {
      replaceEnvironment(this.environmentBefore);
      // A command that hangs must not leave the next test in a folder that is gone.
      process.chdir(projectRoot);
    }
  }
}

/** For the enclosing file or suite: `world.airlock` and, unless `daemon` is false, the daemon run in this process. */
export function runInThisProcess({ daemon = true } = {}) {
  beforeEach((context) => {
    context.host = new Host(daemon);
  });
}

/** Opens a test that kills its daemon, or that depends on which processes descend from it. */
export function giveDaemonItsOwnProcess() {
  TestRunner.getCurrentTest().context.host.hostsDaemon = false;
}
