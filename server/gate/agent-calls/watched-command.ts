// At `checked`, an agent may have a better sandbox than Airlock's, and then runs an admitted command itself. Airlock
// takes a checkpoint first, and judges what has changed since when the agent says that the command is over.
import { EventEmitter, once } from 'node:events';
import { basename } from 'node:path';
import type { Outcome } from '../../protocol/trace';
import type { Collected } from '../../sandbox/sandbox';
import { describeError } from '../../support/errors';
import { withRoomyHeap } from '../../support/heap';
import { logError } from '../../support/log';
import { isBeneath } from '../../support/paths';
import { oneLine } from '../../support/text';
import type { WriteLog } from '../../workspace/checkpoint/known-writes';
import type { Change } from '../../workspace/files/change-set';
import type { Call } from '../call';
import { unlessUnrecorded } from '../changes/change-report';
import type { FinishedCommand } from '../changes/change-writer';
import { Landing } from '../changes/landing';
import { updateWorktrees } from '../changes/worktrees';
import { createOutputFilter, type OutputFilter } from '../hidden/output-filter';
import type { AdmittedCommand } from '../kinds/command';
import { followSurvivors } from '../run/later-writes';

/** What an agent's own record says of a command so far. */
export interface CommandRecord {
  status?: number;
  /** Set where the agent refused the command, or could not start it. */
  neverRan?: boolean;
}

/** What an adapter knows of a command that its agent runs. */
interface WatchOptions {
  record: () => CommandRecord;
  /** The names of the empty folders that the agent's sandbox makes to mount on, and removes again. */
  mountPoints: string[];
}

/** Such a folder is no work of the command's, and putting it back would undo the mount. */
function withoutMountPoints(found: Collected, names: string[]): Collected {
  const isMountPoint = ({ path, before, after }: Change): boolean =>
    names.includes(basename(path)) &&
    !(before && after) &&
    (before ?? after)?.type === 'folder' &&
    !found.changes.some((other) => isBeneath(path, other.path));
  return { ...found, changes: found.changes.filter((change) => !isMountPoint(change)) };
}

export class WatchedCommand {
  /** Resolves once the command is over, or its session. */
  readonly ended: Promise<unknown>;
  readonly started = Date.now();
  private readonly events = new EventEmitter();
  /** Resolves once its first changes are through the gate, or wait for a person. */
  private firstChanges: Promise<unknown> | undefined;
  private isJudged = false;

  private constructor(
    readonly admitted: AdmittedCommand,
    readonly writeLog: WriteLog,
    private readonly outputFilter: OutputFilter,
    private readonly collect: (goesOn: boolean) => Promise<Collected>,
    private readonly record: () => CommandRecord,
  ) {
    const { ended } = admitted.call.session;
    const end = (): void => void this.end();
    ended.addEventListener('abort', end);
    this.ended = once(this.events, 'end').then(() => ended.removeEventListener('abort', end));
    if (ended.aborted) end();
  }

  static async start(
    admitted: AdmittedCommand,
    { record, mountPoints }: WatchOptions,
  ): Promise<WatchedCommand> {
    const { call } = admitted;
    const { session, files } = call;
    for (const catchUp of session.beforeCommand) await catchUp();
    await files.history.waitForLandings(call.root);
    const sandbox = session.sandboxes.at('checked');
    if (!sandbox.watch) throw new Error('this sandbox takes no checkpoints');
    const outputFilter = await createOutputFilter(admitted, sandbox);
    const writeLog = files.openWriteLog();
    const collectAll = await sandbox.watch(call.judge().plan()).catch((error: unknown) => {
      writeLog.close();
      throw error;
    });
    const collect = async (goesOn: boolean): Promise<Collected> =>
      withoutMountPoints(await collectAll(goesOn), mountPoints);
    return new WatchedCommand(admitted, writeLog, outputFilter, collect, record);
  }

  /**
   * Says that the command is over. Resolves to whether its changes wait for a person, and does not wait with them:
   * what comes of them is news, for which the agent's next call waits.
   */
  async end(): Promise<boolean> {
    this.events.emit('end');
    await this.judgeOnce(false);
    return !this.isJudged;
  }

  /** Judges what it has written by the end of its turn. What it writes later counts as a surviving process's. */
  outlastTurn(): Promise<unknown> {
    return this.judgeOnce(true);
  }

  async examineChanges(call: Call, written: FinishedCommand): Promise<Landing> {
    const otherNames = await this.outputFilter.findCopies(written.changes);
    return Landing.of(call.knowing({ otherNames }), written);
  }

  private judgeOnce(goesOn: boolean): Promise<unknown> {
    if (this.firstChanges) return this.firstChanges;
    const { call, text } = this.admitted;
    const { session } = call;
    const judged = session.during(withRoomyHeap(() => this.judge(goesOn))).catch(async (error: unknown) => {
      logError(error, call.id);
      const note = `Its changes could not be judged: ${describeError(error)}.`;
      await call.record(call.outcome('failed', note)).catch(() => {});
      return [note];
    });
    const news = judged.then((notes) => {
      this.isJudged = true;
      if (notes.length === 0) withdrawNews();
      return `your command (${oneLine(text, 80)}) ran. ${notes.join('\n')}`;
    });
    const withdrawNews = session.news.add(call.holder, news);
    this.firstChanges = Promise.race([once(this.events, 'review'), news]);
    return this.firstChanges;
  }

  /** Gives what the agent must be told. */
  private async judge(goesOn: boolean): Promise<string[]> {
    const { admitted, collect, writeLog } = this;
    const { text, verdict } = admitted;
    // The hook that admitted the command is long gone.
    const call = admitted.call.with({ signal: undefined, waiting: () => this.events.emit('review') });
    const { worktrees } = call.policy.site;
    let found: Collected | undefined;
    let isWriteLogHandedOn = false;
    try {
      found = await collect(goesOn);
      const landing = await this.examineChanges(call, {
        ...found,
        status: this.record().status ?? 0,
        text,
        started: this.started,
        connections: [],
        log: writeLog,
        named: verdict.operands.filter(({ action }) => action !== 'read').map(({ path }) => path),
        lingered: verdict.live || call.session.ended.aborted,
      });
      isWriteLogHandedOn = goesOn;
      if (goesOn) this.followLaterWrites();
      await landing.admitAll();
      const notes = [...found.notes, ...landing.notes, ...updateWorktrees(call, worktrees, landing.refused)];
      return [...notes, ...(await unlessUnrecorded(call, this.recordEnd(landing, notes)))];
    } finally {
      if (!isWriteLogHandedOn) writeLog.close();
      await found?.release().catch((error: unknown) => logError(error, call.id));
    }
  }

  private followLaterWrites(): void {
    const { session, id } = this.admitted.call;
    const later = { soFar: () => this.collect(true), last: this.ended.then(() => this.collect(false)) };
    session.during(followSurvivors(this, later)).catch((error: unknown) => logError(error, id));
  }

  private recordEnd(landing: Landing, notes: string[]): Promise<void> {
    const { call, note: edited } = this.admitted;
    const { status, neverRan } = this.record();
    if (neverRan && landing.isEmpty) return call.record(call.outcome('failed', 'the agent did not run it'));
    // With no status, a denial would read as though the command had not run.
    const isModified = landing.outcome === 'denied' ? status === undefined : edited !== undefined;
    const outcome: Outcome = isModified ? 'modified' : landing.outcome;
    const note = [edited, ...notes].filter(Boolean).join('\n') || undefined;
    return call.record({ type: 'outcome', call: call.id, outcome, status, note });
  }
}
