// Starts the programs that talk to one remote with the user's credentials. None of them runs in the workspace or reads
// its git folder: git gets an empty repository made for the purpose, with no hooks, and only the settings for connecting.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { devNull } from 'node:os';
import { join } from 'node:path';
import type { Readable, Writable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { setTimeout as delay } from 'node:timers/promises';
import { Refusal } from '../../support/errors';
import { oneLine, shellQuote } from '../../support/text';
import { quoteForServer, type Service } from './addresses';
import type { Remote, Setting, Variables } from './remotes';

/** A connection that SSH keeps for later holds on to the stream of errors, so its end is not waited for. */
const LAST_ERRORS_MS = 200;

export interface Program {
  stdin: Writable;
  stdout: Readable;
  status: Promise<number>;
  hasEnded(): boolean;
}

export interface HostGitOptions {
  /** From `hostVariables`. */
  env: Variables;
  /** A folder that no command can reach. */
  scratch: string;
  /** Takes what the remote and the connection have to say. */
  errors: Writable;
  signal: AbortSignal;
}

export class HostGit {
  /** The repository. The remote is its `origin`. */
  readonly folder: string;
  private readonly closing = new AbortController();
  private readonly running = new Set<Promise<number>>();

  constructor(
    readonly remote: Remote,
    private readonly options: HostGitOptions,
  ) {
    mkdirSync(options.scratch, { recursive: true, mode: 0o700 });
    this.folder = mkdtempSync(join(options.scratch, 'transport-'));
    for (const name of ['refs', 'objects/info']) mkdirSync(join(this.folder, name), { recursive: true });
    writeFileSync(join(this.folder, 'HEAD'), 'ref: refs/heads/main\n');
    const format = this.isSha256 ? 'repositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n' : '';
    // Git's caches are turned off, because a command may have falsified a borrowed one.
    const core =
      '[gc]\nauto = 0\n[maintenance]\nauto = false\n[core]\nbare = true\ncommitGraph = false\nmultiPackIndex = false\n';
    writeFileSync(join(this.folder, 'config'), core + format);
  }

  get isSha256(): boolean {
    return this.setting('extensions.objectformat') === 'sha256';
  }

  /** Starts git in the repository. Its errors go to the sandbox, unless `errors` takes them. */
  start(args: string[], more: Variables = {}, errors?: (text: string) => void): Program {
    const settings: Setting[] = [...this.remote.settings, ['remote.origin.url', this.remote.url]];
    // Settings may hold a login, so they are neither written to disk nor put among the arguments.
    const listed = settings.flatMap(([key, value], index): Setting[] => [
      [`GIT_CONFIG_KEY_${index}`, key],
      [`GIT_CONFIG_VALUE_${index}`, value],
    ]);
    const env = {
      GIT_DIR: this.folder,
      GIT_CONFIG_NOSYSTEM: '1',
      GIT_CONFIG_GLOBAL: devNull,
      GIT_CONFIG_PARAMETERS: '',
      GIT_CONFIG_COUNT: String(settings.length),
      ...Object.fromEntries(listed),
    };
    return this.spawn('git', args, { ...env, ...more }, errors);
  }

  /** Runs git in the repository, and gives its output. A failure is thrown with git's own words. */
  async ask(args: string[], input: string[] | AsyncIterable<Buffer> = []): Promise<Buffer> {
    let errors = '';
    const { stdin, stdout, status } = this.start(args, {}, (text) => (errors += text));
    if (Array.isArray(input)) stdin.end(input.map((line) => `${line}\n`).join(''));
    else void feed(input, stdin).finally(() => stdin.end());
    const output = Buffer.concat((await stdout.toArray()) as Buffer[]);
    if ((await status) !== 0) throw new Refusal(`git ${args[0]} failed: ${oneLine(errors.trim(), 500)}`);
    return output;
  }

  /** Starts one of git's two services at a remote that is reached by SSH or by a path. */
  connect(service: Service, more: Variables = {}): Program {
    const { address } = this.remote;
    if (address.kind === 'path') return this.spawn('git', [service.slice(4), address.path], more);
    if (address.kind !== 'ssh') throw new Error('this remote takes no plain connection');
    const protocol = more.GIT_PROTOCOL ? ['-o', 'SendEnv=GIT_PROTOCOL'] : [];
    return this.ssh(protocol, [`${service} ${quoteForServer(address.path)}`], more);
  }

  /** Starts git's own helper for a remote that is reached by HTTP. It takes the URL from the settings. */
  startHttpHelper(): Program {
    return this.start([`remote-${new URL(this.remote.url).protocol.slice(0, -1)}`, 'origin']);
  }

  /** The host and port to which the user's SSH settings lead. It asks SSH, which does not connect for this. */
  async sshDestination(): Promise<{ host: string; port: string } | null> {
    const { stdin, stdout } = this.ssh(['-G'], [], {}, () => {});
    stdin.end();
    const listing = Buffer.concat((await stdout.toArray()) as Buffer[]).toString();
    const [host, port] = [/^hostname (\S+)$/m, /^port (\d+)$/m].map((line) => line.exec(listing)?.[1]);
    return host && port ? { host, port } : null;
  }

  /** Ends what still runs, and removes the repository. */
  async close(): Promise<void> {
    this.closing.abort();
    await Promise.all(this.running);
    await rm(this.folder, { recursive: true, force: true, maxRetries: 3 });
  }

  private setting(name: string): string | undefined {
    return this.remote.settings.findLast(([key]) => key === name)?.[1];
  }

  /** Chooses the program as git does. */
  private ssh(options: string[], command: string[], more: Variables, errors?: () => void): Program {
    const { address } = this.remote;
    if (address.kind !== 'ssh') throw new Error('this remote is not reached by SSH');
    const { GIT_SSH_COMMAND, GIT_SSH = 'ssh' } = this.options.env;
    const program = GIT_SSH_COMMAND || this.setting('core.sshcommand') || shellQuote(GIT_SSH);
    const args = [...options, ...(address.port ? ['-p', address.port] : []), address.host, ...command];
    return this.spawn('/bin/sh', ['-c', `${program} "$@"`, 'ssh', ...args], more, errors);
  }

  private spawn(program: string, args: string[], more: Variables, errors?: (text: string) => void): Program {
    const signal = AbortSignal.any([this.options.signal, this.closing.signal]);
    if (signal.aborted) throw new Refusal('the connection to the remote was cut');
    // In a session of its own it has no terminal at which to ask for a password.
    const child = spawn(program, args, {
      cwd: this.folder,
      env: { ...this.options.env, ...more },
      detached: true,
    });
    const hasEnded = (): boolean => child.exitCode !== null || child.signalCode !== null;
    const kill = (): void => {
      if (child.pid && !hasEnded()) process.kill(-child.pid, 'SIGKILL');
      child.stdout.destroy();
    };
    signal.addEventListener('abort', kill);
    child.stdin.on('error', () => {});
    child.stderr.setEncoding('utf8').on('data', errors ?? ((text: string) => this.passOnErrors(text)));
    const status = once(child, 'exit')
      .then(async ([code]) => {
        await Promise.race([finished(child.stderr), delay(LAST_ERRORS_MS, null, { ref: false })]);
        return (code as number | null) ?? 128;
      })
      .catch(() => 127)
      .finally(() => this.running.delete(status));
    this.running.add(status);
    // Node throws away the output of a program that has ended, unless somebody has begun to read it.
    child.stdout.on('readable', () => {});
    return { stdin: child.stdin, stdout: child.stdout, status, hasEnded };
  }

  /** Git and LFS repeat a URL in some of their messages. */
  private passOnErrors(text: string): void {
    const { errors } = this.options;
    if (errors.writable) errors.write(text.replace(/(?<=https?:\/\/)[^\s/]+@/g, ''));
  }
}

/** Writes all of `source` without ending `to`. It stops early where `to` has gone. */
export async function feed(source: AsyncIterable<Buffer>, to: Writable): Promise<void> {
  try {
    for await (const chunk of source) {
      const isWritten = await new Promise((resolve) => to.write(chunk, (error) => resolve(!error)));
      if (!isWritten) return;
    }
  } catch {
    // A source that was cut has ended, and its reader notices what is missing.
  }
}
