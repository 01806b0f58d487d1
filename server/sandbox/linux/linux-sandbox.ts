import { mkdirSync, realpathSync, writeFileSync } from 'node:fs';
import type { Server } from 'node:net';
import { join } from 'node:path';
import { describeError, Refusal } from '../../support/errors';
import { newId } from '../../support/ids';
import { Checkpoint } from '../../workspace/checkpoint/checkpoint';
import { removeTree } from '../files';
import { findCaches, furnishHome } from '../home';
import { findBubblewrap } from '../programs';
import type { Command, RunningCommand, Sandbox, SandboxOptions } from '../sandbox';
import { cacheView, Layers } from './staging/layers';
import { markOwner } from './leftovers';
import { Loopback } from './network/loopback';
import { Ports } from './network/ports';
import { layerObstacles } from './view/roots';
import { Run, type Shared } from './run';
import { Session } from './session';
import type { ViewOptions } from './view/view';

/** Lays out the sandbox's own files, beside the session's temporary folder. */
function makeFolders(given: SandboxOptions, level: 'staged' | 'confined'): ViewOptions {
  mkdirSync(join(given.folder, 'tmp'), { recursive: true, mode: 0o700 });
  const outer = realpathSync.native(given.folder);
  markOwner(outer);
  // A daemon that was killed may have left its own in the same session's folder.
  const folder = join(outer, newId(level));
  for (const name of ['home', 'shm', 'empty', 'caches']) mkdirSync(join(folder, name), { recursive: true });
  writeFileSync(join(folder, 'unreadable'), '', { mode: 0 });
  const options = { ...given, folder, temporary: join(outer, 'tmp') };
  if (level === 'confined') {
    const caches = findCaches(given.home, false);
    for (const { real } of caches) mkdirSync(join(folder, cacheView(real)));
    return { ...options, layers: null, caches };
  }

  const layers = new Layers(folder);
  const obstacleIn = layerObstacles(folder);
  const caches = findCaches(given.home, true).filter(({ real }) => !obstacleIn(real));
  const lines = [...new Set(caches.map(({ real }) => real))].map((real) => layers.cache(real));
  writeFileSync(join(folder, 'caches.fstab'), lines.join(''));
  return { ...options, layers, caches };
}

/** A session's sandbox on bubblewrap. */
export class LinuxSandbox implements Sandbox {
  private parts: (Shared & { loopback: Loopback }) | undefined;
  private readonly runs = new Map<Run, string | undefined>();
  private readonly servers: Server[] = [];
  private readonly problems: string[] = [];
  private tidying: Promise<unknown> = Promise.resolve();
  private commands = 0;
  private isClosed = false;

  constructor(
    readonly level: 'staged' | 'confined',
    private readonly options: SandboxOptions,
  ) {}

  get busy(): boolean {
    return this.runs.size > 0;
  }

  async run(command: Command): Promise<RunningCommand> {
    const parts = this.open();
    const run = new Run(parts, `runs/${this.commands++}`, command);
    this.runs.set(run, command.owner);
    void run.over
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
    for (const [run, its] of this.runs) if (its === owner) run.kill();
  }

  async close(): Promise<string[]> {
    this.isClosed = true;
    for (const run of this.runs.keys()) run.kill();
    await Promise.allSettled([...this.runs.keys()].map((run) => run.over));
    if (this.parts) {
      await Promise.allSettled([
        this.parts.ports.expose([]),
        this.parts.loopback.close(),
        this.parts.furnished,
      ]);
      await this.parts.session.close();
    }
    for (const server of this.servers.splice(0)) server.close();
    await this.tidying;
    await removeTree(this.options.folder).catch((error: unknown) => this.problems.push(describeError(error)));
    return this.problems.splice(0);
  }

  private open(): Shared & { loopback: Loopback } {
    if (this.isClosed) throw new Refusal('This session has ended.');
    if (this.parts) return this.parts;
    const bubblewrap = findBubblewrap();
    if (!bubblewrap) throw new Refusal('bubblewrap is not installed. Run `airlock doctor`.');

    const options = makeFolders(this.options, this.level);
    const session = new Session(bubblewrap, options.folder);
    const loopback = new Loopback(session);
    const untold: string[] = [];
    const ports = new Ports(session, loopback, (note) => untold.push(note));
    const furnished = furnishHome(options).catch(
      (error: unknown) =>
        void untold.push(`Git's settings could not be copied into the sandbox: ${describeError(error)}.`),
    );
    const checkpoint = new Checkpoint(join(options.folder, 'checkpoint'), []);
    // Whatever this fails to remove goes with the sandbox's folder.
    const leave = (work: Promise<void>): void => {
      this.tidying = Promise.all([this.tidying, work.catch(() => {})]).then(() => {});
    };
    return (this.parts = { leave, options, session, checkpoint, loopback, ports, furnished, untold });
  }
}
