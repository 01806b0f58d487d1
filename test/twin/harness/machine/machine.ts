// A small machine of a workflow's own: namespaces for mounts, network and processes, set up by boot.sh. Both sides
// of a twin see the same paths, ports and host names, so their results can be compared exactly. Its only network
// is its own loopback, and stopping it ends every process on it.
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import type { ListenOptions, Server, Socket } from 'node:net';
import { join } from 'node:path';
import { HOME, type Part, PROJECT } from '../workflow';
import { isRoot, mountsOf, NODE_FOLDER, placeOf, USER } from './disk';

export interface Result {
  status: number;
  stdout: string;
  stderr: string;
  /** Standard output, for a caller that needs it exact. */
  bytes: Buffer;
}

interface RunOptions {
  cwd?: string;
  env?: Record<string, string>;
  input?: string | Buffer;
}

interface Answer {
  id: number;
  error?: string;
  status: number;
  stdout: Uint8Array;
  stderr: Uint8Array;
  listener: Server;
}

const NAMESPACES = ['--mount', '--net', '--pid', '--fork', '--kill-child', '--mount-proc'];
export const NODE = `${NODE_FOLDER}/bin/node`;

function environmentOf(parts: Part[]): Record<string, string> {
  const own = parts.flatMap(({ path = [] }) => path.map(placeOf)).reverse();
  const system = ['/usr/local/bin', `${NODE_FOLDER}/bin`, '/usr/bin', '/bin'];
  const PATH = [...new Set([...own, ...system])].join(':');
  const basic = { PATH, HOME, USER: 'dev', LOGNAME: 'dev', SHELL: '/bin/bash', LANG: 'C.UTF-8', TZ: 'UTC' };
  return Object.assign(basic, ...parts.map(({ env }) => env));
}

export class Machine {
  /** What the machine's servers were asked to change, in order. */
  readonly writesReceived: string[] = [];
  /** What they were asked to read. How often does not matter. */
  readonly readsReceived = new Set<string>();
  private readonly env: Record<string, string>;
  private readonly child: ChildProcess;
  private readonly stopped: Promise<unknown>;
  private readonly waiting = new Map<number, (answer: Answer) => void>();
  private readonly closers: (() => void)[] = [];
  private lastId = 0;
  private errors = '';

  constructor(
    private readonly disk: string,
    private readonly parts: Part[],
  ) {
    const mounts = Object.entries(mountsOf(parts));
    const missing = mounts.find(([, source]) => !existsSync(source));
    if (missing) throw new Error(`${missing[1]} is missing. \`npm run twins\` installs it.`);
    this.env = environmentOf(parts);
    const boot = [join(import.meta.dirname, '..', 'programs', 'boot.sh'), disk, USER.uid, USER.gid, NODE];
    const args = [
      ...(isRoot ? [] : ['--map-current-user', '--keep-caps']),
      ...NAMESPACES,
      ...boot.map(String),
      ...mounts.flatMap(([place, source]) => [source, placeOf(place)]),
    ];
    this.child = spawn('unshare', args, {
      env: { PATH: '/usr/bin:/bin' },
      stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
      serialization: 'advanced',
    });
    this.child.stderr!.on('data', (text) => (this.errors += text));
    this.child.on('message', (answer: Answer, listener: Server) =>
      this.waiting.get(answer.id)?.({ ...answer, listener }),
    );
    this.stopped = once(this.child, 'close');
  }

  async startServices(): Promise<void> {
    for (const { start } of this.parts) await start?.(this);
  }

  /** Where the test finds a path of the machine. */
  outside(path: string): string {
    return this.disk + placeOf(path);
  }

  async run(program: string, args: string[], options: RunOptions = {}): Promise<Result> {
    const { cwd = PROJECT, env, input = '' } = options;
    const answer = await this.ask({ program, args, cwd, input, env: { ...this.env, ...env } });
    const bytes = Buffer.from(answer.stdout);
    return {
      status: answer.status,
      bytes,
      stdout: String(bytes),
      stderr: String(Buffer.from(answer.stderr)),
    };
  }

  /** Runs a script that must succeed, and gives its output. */
  async script(text: string, options?: RunOptions): Promise<string> {
    const { status, stdout, stderr } = await this.run('bash', ['-ec', text], options);
    if (status !== 0) throw new Error(`Status ${status} from: ${text}\n${stdout}${stderr}`);
    return stdout;
  }

  /** Passes each connection to an address of the machine to `accept`. */
  async listen(address: ListenOptions, accept: (socket: Socket) => void): Promise<void> {
    const { listener } = await this.ask({ address });
    this.closers.push(() => listener.close());
    listener.on('connection', (socket) => {
      this.closers.push(() => socket.destroy());
      accept(socket.on('error', () => {}));
    });
  }

  async stop(): Promise<void> {
    for (const close of this.closers) close();
    this.child.kill('SIGKILL');
    await this.stopped;
  }

  private async ask(request: object): Promise<Answer> {
    const id = ++this.lastId;
    const answered = new Promise<Answer>((resolve) => this.waiting.set(id, resolve));
    // A failure to send means that the machine has stopped, which is reported below with the cause.
    this.child.send({ id, ...request }, () => {});
    const answer = await Promise.race([answered, this.stopped.then(() => null)]);
    this.waiting.delete(id);
    if (!answer) throw new Error(`The machine has stopped. ${this.errors}`);
    if (answer.error) throw new Error(answer.error);
    return answer;
  }
}
