// A session's commands share one process namespace, so that one can stop the server that another started, by its
// id or its name. They see no process of the host's, of Airlock's or of another session's.
//
// Each command still has a user namespace of its own. So the kernel lets it signal the others' processes, but not
// trace them or read their memory, variables or files, which may come from another view of the workspace.

import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { Refusal } from '../../../support/errors';
import { newId } from '../../../support/ids';
import { oneLine } from '../../../support/text';
import { setupEnvironment } from '../../programs';
import type { SessionNamespaces } from '../session-namespaces';
import holderScript from './hold-process-namespace.sh';

export class ProcessNamespace {
  /** Resolves once the kernel has ended every process in it. */
  readonly ended: Promise<unknown>;
  private isEnding = false;

  private constructor(
    private readonly holder: ChildProcessWithoutNullStreams,
    /** Where its /proc is mounted, among the session's mounts. */
    readonly procMount: string,
  ) {
    this.ended = new Promise((resolve) => holder.on('close', resolve).on('error', resolve));
    holder.stdin.on('error', () => {});
  }

  /** `folder` is the sandbox's own. */
  static async start(session: SessionNamespaces, folder: string): Promise<ProcessNamespace> {
    const procMount = join(folder, newId('proc'));
    mkdirSync(procMount);
    const holder = spawn(
      'nsenter',
      [
        ...(await session.joinArguments()),
        'unshare',
        '--pid',
        '--kill-child',
        'bash',
        '--norc',
        '-c',
        holderScript,
        'airlock',
        procMount,
      ],
      { cwd: '/', env: setupEnvironment(), detached: true },
    );
    const namespace = new ProcessNamespace(holder, procMount);
    let errorOutput = '';
    holder.stderr.on('data', (text: Buffer) => (errorOutput += text.toString()));
    const isReady = new Promise((resolve) => holder.stdout.on('data', () => resolve(true)));
    if ((await Promise.race([isReady, namespace.ended])) === true) return namespace;
    throw new Refusal(
      `The sandbox could not be set up, so the command did not run: ${oneLine(errorOutput.trim(), 400)}`,
    );
  }

  get isOpen(): boolean {
    return !this.isEnding && this.holder.exitCode === null && this.holder.signalCode === null;
  }

  /** The path by which the daemon reads the namespace's /proc. */
  get proc(): string {
    return `/proc/${this.holder.pid}/root${this.procMount}`;
  }

  /** nsenter's arguments with which the children of a program, but not the program itself, start in the namespace. */
  get joinArguments(): string[] {
    return [`--pid=/proc/${this.holder.pid}/ns/pid_for_children`, '--no-fork'];
  }

  async close(): Promise<void> {
    this.isEnding = true;
    this.holder.stdin.end();
    await this.ended;
  }
}

/** The process namespaces of one sandbox: one for each session or subagent that runs commands in it. */
export class ProcessNamespaces {
  private readonly byOwner = new Map<string, Promise<ProcessNamespace>>();

  constructor(
    private readonly session: SessionNamespaces,
    private readonly folder: string,
  ) {}

  /** The owner's namespace. One that has ended is replaced. */
  of(owner: string): Promise<ProcessNamespace> {
    const start = (): Promise<ProcessNamespace> => ProcessNamespace.start(this.session, this.folder);
    const namespace =
      this.byOwner.get(owner)?.then((known) => (known.isOpen ? known : start()), start) ?? start();
    this.byOwner.set(owner, namespace);
    return namespace;
  }

  /** Ends every process of one owner. */
  async close(owner: string): Promise<void> {
    const namespace = this.byOwner.get(owner);
    this.byOwner.delete(owner);
    await (await namespace?.catch(() => undefined))?.close();
  }

  async closeAll(): Promise<void> {
    await Promise.all([...this.byOwner.keys()].map((owner) => this.close(owner)));
  }
}
