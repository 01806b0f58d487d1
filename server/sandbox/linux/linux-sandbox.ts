// The sandbox on Linux. A session's commands share namespaces (session-namespaces.ts), a loopback (network/)
// and private home and temporary folders. Each command then gets mounts of its own (view/), is started by
// bubblewrap (launch.ts) and is held to its limits (supervise.ts). At `staged` its writes wait in overlays
// (staging/); at `confined` they land at once, and a checkpoint finds them.

import { mkdirSync, realpathSync, writeFileSync } from 'node:fs';
import type { Server } from 'node:net';
import { join } from 'node:path';
import { describeError, Refusal } from '../../support/errors';
import { newId } from '../../support/ids';
import { Checkpoint } from '../../workspace/checkpoint/checkpoint';
import { removeTree } from '../files';
import { findCaches, furnishHome } from '../home';
import type { HostKnowledge } from '../host-knowledge';
import { findBubblewrap } from '../programs';
import type { Command, RunningCommand, Sandbox, SandboxOptions } from '../sandbox';
import { cacheView, OverlayLayers } from './overlay/layers';
import { markOwner } from './stale-sandboxes';
import { Loopback } from './network/loopback';
import { ExposedPorts } from './network/ports';
import { layerObstacles } from './view/roots';
import { CommandRun, type SandboxParts } from './command-run';
import { SessionNamespaces } from './session-namespaces';
import type { ViewOptions } from './view/view';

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
  const folder = join(outer, newId(level));
  for (const name of ['home', 'shm', 'empty', 'caches']) mkdirSync(join(folder, name), { recursive: true });
  writeFileSync(join(folder, 'unreadable'), '', { mode: 0 });
  const options = { ...given, folder, knowledge, temporary: join(outer, 'tmp') };
  if (level === 'confined') {
    const caches = findCaches(given.home, false);
    for (const { real } of caches) mkdirSync(join(folder, cacheView(real)));
    return { ...options, layers: null, caches };
  }

  const layers = new OverlayLayers(folder);
  const obstacleIn = layerObstacles(folder);
  const caches = findCaches(given.home, true).filter(({ real }) => !obstacleIn(real));
  const lines = [...new Set(caches.map(({ real }) => real))].map((real) => layers.cacheMount(real));
  writeFileSync(join(folder, 'caches.fstab'), lines.join(''));
  return { ...options, layers, caches };
}

/** A session's sandbox on bubblewrap. */
export class LinuxSandbox implements Sandbox {
  private parts: (SandboxParts & { loopback: Loopback }) | undefined;
  private readonly runs = new Map<CommandRun, string | undefined>();
  private readonly servers: Server[] = [];
  private readonly problems: string[] = [];
  private backgroundWork: Promise<unknown> = Promise.resolve();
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
    this.runs.set(run, command.owner);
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

  stop(owner: string): void {
    for (const [run, runOwner] of this.runs) if (runOwner === owner) run.kill();
  }

  async close(): Promise<string[]> {
    this.isClosed = true;
    for (const run of this.runs.keys()) run.kill();
    await Promise.allSettled([...this.runs.keys()].map((run) => run.cleanedUp));
    if (this.parts) {
      await Promise.allSettled([
        this.parts.ports.expose([]),
        this.parts.loopback.close(),
        this.parts.homeIsReady,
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
    const session = new SessionNamespaces(bubblewrap, options.folder);
    const loopback = new Loopback(session);
    const pendingNotes: string[] = [];
    const ports = new ExposedPorts(session, loopback, (note) => pendingNotes.push(note));
    const homeIsReady = furnishHome(options).catch(
      (error: unknown) =>
        void pendingNotes.push(
          `Git's settings could not be copied into the sandbox: ${describeError(error)}.`,
        ),
    );
    const checkpoint = new Checkpoint(join(options.folder, 'checkpoint'), []);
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
      homeIsReady,
      pendingNotes,
    });
  }
}
