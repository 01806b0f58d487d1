// An agent's own process in a draft, as the daemon knows it. `airlock start` runs the process, so it outlasts a daemon.
// The next one finds this folder, and is told the rest when the agent's next hook comes.
import { join } from 'node:path';
import { Mutex } from 'async-mutex';
import { z } from 'zod';
import type { SandboxPlan } from '../../../protocol/sandbox-plan';
import { Refusal } from '../../../support/errors';
import { newId } from '../../../support/ids';
import { logError } from '../../../support/log';
import { isWithin } from '../../../support/paths';
import { StoredRecord } from '../../../support/stored-record';
import type { Entry } from '../../../workspace/files/change-set';
import { removeTree } from '../../files';
import { descendantsOf, idsOf, type ProcessFacts } from '../../processes';
import type { Collected, DraftedFiles } from '../../sandbox';
import { type ScanCache, scanRoot } from '../../scan';
import { OverlayLayers } from '../overlay/layers';
import { noChanges } from '../staging/staged-changes';
import { otherSpellings } from '../view/other-spellings';
import { hiddenIn } from '../view/view';
import { AgentRoot } from './agent-root';
import { OWN_VIEW, type OwnFiles } from './own-places';
import { Refresher } from './refresher';

/** Between hooks the agent's view is renewed this often, so that a file which its prompt names is not an old one. */
const REFRESH_MS = 1000;

/** The `airlock start` that runs the agent, and the folder that it runs in. */
type Starter = Pick<ProcessFacts, 'pid' | 'identity'> & { cwd: string };

const STARTER_RECORD = new StoredRecord<Starter>({
  version: 1,
  schema: z.object({ pid: z.number(), identity: z.string(), cwd: z.string() }),
  onDamage: 'forget',
});

/** What the daemon never stores about a running agent. */
export interface Attachment {
  /** The session token that it was started with. */
  ticket: string;
  /** The variables that the person started it with. The process itself may have been given fewer. */
  env: Record<string, string>;
  /** The variables that its process got. */
  givenEnv: Record<string, string>;
  /** The words of its settings and of its command line. */
  named: Set<string>;
  /** The process that holds its mounts. */
  holder: number;
  own: OwnFiles;
}

export class ConfinedAgent {
  readonly roots: AgentRoot[];
  /** Files that are hidden until a person approves a read of them, and that one has. */
  readonly revealed = new Set<string>();
  /** Whoever takes the process's own writes to the gate holds this. */
  readonly collecting = new Mutex();
  /** Stops watching its `airlock start`. */
  unwatch = (): void => {};
  attachment: Attachment | undefined;
  /** Set once it has exited. Gives what the person should know. */
  leaving: Promise<string[]> | undefined;
  /** The paths that are on their way from its own writes to the draft. */
  private collected = new Set<string>();
  private refresher: Refresher | undefined;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    readonly folder: string,
    readonly starter: Starter,
    roots: string[],
    draft: DraftedFiles,
    layers = new OverlayLayers(folder),
  ) {
    this.roots = roots.map((path, number) => new AgentRoot(path, folder, `root-${number}`, draft, layers));
  }

  static starterOf(folder: string): Starter | undefined {
    return STARTER_RECORD.read(join(folder, 'starter.json'));
  }

  save(): void {
    STARTER_RECORD.write(join(this.folder, 'starter.json'), this.starter);
  }

  /** Its commands' /tmp, which its file tools reach by this path. It can read what lies beside that. */
  get tempFolder(): string {
    return join(this.folder, 'shared', 'tmp');
  }

  attach(attachment: Attachment): void {
    if (this.attachment) return;
    this.attachment = attachment;
    // After the agent has exited, its id may be another process's.
    if (!descendantsOf(this.starter.pid).includes(attachment.holder)) return;
    const views = [...this.roots.map(({ view }) => view), join(this.folder, OWN_VIEW)];
    this.refresher = new Refresher(attachment.holder, views);
    this.timer = setInterval(() => void this.refresh().catch(() => {}), REFRESH_MS).unref();
  }

  /** Shows the process the draft and the workspace as they are now. */
  async refresh(): Promise<void> {
    try {
      this.attachment?.own.carryOut();
    } catch (error) {
      // The files stay where they are, and the next refresh tries again.
      logError(error);
    }
    await this.refresher?.refresh();
  }

  /** The daemon's id for one of the agent's processes, which has its own number among them. */
  processWithId(inner: number): number | undefined {
    const { holder } = this.attachment ?? {};
    const depth = holder ? idsOf(holder).length : 0;
    return holder ? descendantsOf(holder).find((pid) => idsOf(pid)[depth] === inner) : undefined;
  }

  /** Makes absent what the policy hides now. */
  async hide(plan: SandboxPlan, scans: ScanCache): Promise<void> {
    for (const root of this.roots) {
      const scan = await scanRoot({ path: root.path, access: 'write' }, plan, false, scans);
      const hidden = hiddenIn(root, scan, plan, this).filter(
        (path) => ![...this.revealed].some((one) => isWithin(path, one)),
      );
      await root.hide([...hidden, ...otherSpellings(root.path, hidden, 'whiteouts')]);
    }
  }

  /** Shows the process a file that it may read after all, until its next prompt. */
  async reveal(path: string): Promise<void> {
    for (const root of this.roots) {
      const others = root.hiddenPaths.filter((hidden) => !isWithin(hidden, path));
      if (others.length === root.hiddenPaths.length) continue;
      this.revealed.add(path);
      await root.hide(others);
    }
  }

  /** Whether the process finds the session's file at this canonical path, unless that is hidden. */
  shows(path: string): boolean {
    const own = this.attachment?.own.places.folder;
    return [...this.roots.map((root) => root.path), this.tempFolder, own ?? []]
      .flat()
      .some((folder) => isWithin(folder, path));
  }

  /** What the process has at a path, where it has written there itself. It is null for a deletion. */
  written(path: string): Entry | null | undefined {
    return this.roots.find((root) => isWithin(root.path, path))?.written(path);
  }

  discard(path: string): void {
    this.roots.find((root) => isWithin(root.path, path))?.discard(path);
  }

  /** Removes the process's own copies of these paths, once they have been collected. */
  readonly drop = (paths: string[], { keepsFolders = false } = {}): void => {
    const others = paths.filter((path) => !this.collected.has(path));
    for (const root of this.roots) root.drop(others, keepsFolders);
  };

  /** Has the next collection read these paths again. */
  putOff(paths: string[]): void {
    for (const root of this.roots) root.putOff(paths);
  }

  /** Collects what the process has written since the last call. `paths` are all that were looked at. */
  async collect(isLeft: (path: string) => boolean): Promise<Collected & { paths: string[] }> {
    const outcome = noChanges();
    const copies = join(this.folder, newId('copies'));
    const paths: string[][] = [];
    for (const [number, root] of this.roots.entries())
      paths.push(await root.collect(join(copies, `${number}`), outcome, isLeft));
    const { changes, stale, lost, notes } = outcome;
    const refused = outcome.refused.concat(
      lost.map((path) => ({ path, why: 'it is hidden from the agent' })),
    );
    this.collected = new Set(paths.flat());
    const release = (): Promise<void> => {
      this.collected = new Set();
      return removeTree(copies);
    };
    return { changes, stale, refused, notes, landed: false, paths: paths.flat(), release };
  }

  /**
   * Gives the variables of a command that the process asks for. Unreviewed code may run in that process, so what it has
   * set reaches only the sandbox. All that Airlock does outside goes by the variables that the person started it with.
   */
  variablesFor(sent: Record<string, string>): Record<'env' | 'agentEnv', Record<string, string>> {
    const { env, givenEnv } = this.requireAttachment();
    return {
      env,
      agentEnv: Object.fromEntries(Object.entries(sent).filter(([name, value]) => givenEnv[name] !== value)),
    };
  }

  requireAttachment(): Attachment {
    if (!this.attachment) throw new Refusal('this draft has no agent');
    return this.attachment;
  }

  /** Lets go of its mounts. */
  async detach(): Promise<void> {
    clearInterval(this.timer);
    this.unwatch();
    await this.refresher?.close();
    this.refresher = undefined;
  }

  remove(): Promise<void> {
    return removeTree(this.folder);
  }
}
