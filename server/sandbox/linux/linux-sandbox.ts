// The sandbox on Linux. A session's commands share namespaces (session-namespaces.ts), a loopback (network/)
// and private home and temporary folders. Each command then gets mounts of its own (view/), is started by
// bubblewrap (launch.ts) and is held to its limits (supervise.ts). At `staged` its writes wait in overlays
// (staging/); at `confined` they land at once, and a checkpoint finds them.

import { mkdirSync, realpathSync } from 'node:fs';
import type { AddressInfo, Server, Socket } from 'node:net';
import { join } from 'node:path';
import { describeError, Refusal } from '../../support/errors';
import { newId } from '../../support/ids';
import { Checkpoint } from '../../workspace/checkpoint/checkpoint';
import { removeTree } from '../files';
import { furnishHome } from '../home';
import type { HostKnowledge } from '../host-knowledge';
import { findBubblewrap } from '../programs';
import type { ConnectionsTried, Command, RunningCommand, Sandbox, SandboxOptions } from '../sandbox';
import { markOwner } from './stale-sandboxes';
import { Loopback } from './network/loopback';
import { ExposedPorts } from './network/ports';
import { CommandRun, type SandboxParts } from './command-run';
import { SessionNamespaces } from './session-namespaces';
import { makeViewFolder } from './view/folder';
import type { ViewOptions } from './view/view';
import { UserGit } from '../user-setup/git/user-git';
import { connectionsTried, listeningSockets } from './network/listening-sockets';
import { ProcessNamespaces } from './processes/process-namespace';
import { LentCaches } from './view/lent-caches';

/** Lays out the sandbox's own files, beside the session's temporary folder. */
function makeFolders(
  given: SandboxOptions,
  level: 'staged' | 'confined',
  knowledge: HostKnowledge,
): ViewOptions {
  mkdirSync(join(given.folder, 'tmp'), { recursive: true, mode: 0o700 });
  const outer = realpathSync.native(given.folder);
  markOwner(outer);
  // The name is new each time, because a daemon that was killed may have left its files in the same session's
  // folder.
  return makeViewFolder(
    { ...given, folder: join(outer, newId(level)) },
    level,
    knowledge,
    join(outer, 'tmp'),
  );
}

/** A session's sandbox on bubblewrap. */
export class LinuxSandbox implements Sandbox {
  private parts: (SandboxParts & { loopback: Loopback }) | undefined;
  private readonly runs = new Set<CommandRun>();
  private readonly servers: Server[] = [];
  private readonly problems: string[] = [];
  private backgroundWork: Promise<unknown> = Promise.resolve();
  private homeIsReady: Promise<void> | undefined;
  private commands = 0;
  private isClosed = false;

  constructor(
    readonly level: 'staged' | 'confined',
    private readonly options: SandboxOptions,
    private readonly knowledge: HostKnowledge,
  ) {}

  get busy(): boolean {
    return this.runs.size > 0;
  }

  async run(command: Command): Promise<RunningCommand> {
    const parts = this.open();
    const run = new CommandRun(parts, `runs/${this.commands++}`, command);
    this.runs.add(run);
    void run.cleanedUp
      .catch((error: unknown) => this.problems.push(describeError(error)))
      .then(async () => {
        this.runs.delete(run);
        if (this.runs.size === 0) await parts.ports.expose([]);
      });
    const running = await run.started;
    if (this.runs.has(run)) void parts.ports.expose(command.plan.ports);
    return running;
  }

  async listen(port: number): Promise<Server> {
    const server = await this.open().loopback.listen(port);
    this.servers.push(server);
    return server;
  }

  findOwnServer(port: number): ((host: string) => Promise<Socket>) | null {
    const pid = this.parts?.session.knownPid;
    const loopback = this.parts?.loopback;
    // The daemon's own sockets there are the proxy and the ports that lead to the host.
    const isDaemons = this.servers.some((server) => (server.address() as AddressInfo | null)?.port === port);
    if (!pid || !loopback || isDaemons || !listeningSockets(pid).some((socket) => socket.port === port))
      return null;
    return (host) => loopback.connect(host, port);
  }

  connectionsTried(): ConnectionsTried | undefined {
    const pid = this.parts?.session.knownPid;
    return pid ? connectionsTried(pid) : undefined;
  }

  stop(owner: string): void {
    for (const run of this.runs) if (run.command.owner === owner) run.kill();
    this.parts?.finishInBackground(this.parts.processNamespaces.close(owner));
  }

  async close(): Promise<string[]> {
    this.isClosed = true;
    for (const run of this.runs) run.kill();
    await Promise.allSettled([...this.runs].map((run) => run.cleanedUp));
    if (this.parts) {
      await Promise.allSettled([
        this.parts.ports.expose([]),
        this.parts.loopback.close(),
        this.parts.processNamespaces.closeAll(),
        this.parts.checkpoint.close(),
        this.homeIsReady,
      ]);
      await this.parts.session.close();
    }
    for (const server of this.servers.splice(0)) server.close();
    await this.backgroundWork;
    await removeTree(this.options.folder).catch((error: unknown) => this.problems.push(describeError(error)));
    return this.problems.splice(0);
  }

  private open(): SandboxParts & { loopback: Loopback } {
    if (this.isClosed) throw new Refusal('This session has ended.');
    if (this.parts) return this.parts;
    const bubblewrap = findBubblewrap();
    if (!bubblewrap) throw new Refusal('bubblewrap is not installed. Run `airlock doctor`.');

    const options = makeFolders(this.options, this.level, this.knowledge);
    const session = new SessionNamespaces(bubblewrap, options.folder, this.level);
    const loopback = new Loopback(session);
    const pendingNotes: string[] = [];
    const ports = new ExposedPorts(session, loopback, (note) => pendingNotes.push(note));
    const prepareHome = (command: Command): Promise<void> =>
      (this.homeIsReady ??= furnishHome(options, command).catch((error: unknown) => {
        pendingNotes.push(
          `The user's settings could not be copied into the sandbox: ${describeError(error)}.`,
        );
      }));
    const checkpoint = new Checkpoint(join(options.folder, 'checkpoint'), [], this.options.treeCopy);
    // Whatever this fails to remove goes with the sandbox's folder.
    const finishInBackground = (work: Promise<void>): void => {
      this.backgroundWork = Promise.all([this.backgroundWork, work.catch(() => {})]).then(() => {});
    };
    return (this.parts = {
      finishInBackground,
      options,
      session,
      checkpoint,
      loopback,
      ports,
      prepareHome,
      processNamespaces: new ProcessNamespaces(session, options.folder),
      caches: new LentCaches(options, session, options.layers, (note) => pendingNotes.push(note)),
      git: new UserGit(options, (note) => pendingNotes.push(note)),
      runs: this.runs,
      pendingNotes,
    });
  }
}
