// At `checked`, Codex runs commands in its own sandbox, and Airlock watches the files meanwhile. Codex reports the end
// of a command only if the model waits for that. Its transcript tells of the others.
import { statSync } from 'node:fs';
import * as z from 'zod';
import { type AdmittedCommand, type CommandRecord, WatchedCommand } from '../../gate';
import { logError } from '../../support/log';
import { readTail } from '../common/agent-files';
import type { CodexCall } from './messages';

/** Codex keeps commands from writing these, and so makes each one that is missing for as long as a command runs. */
const MOUNT_POINTS = ['.agents', '.aws', '.codex', '.git'];
const POLL_MS = 500;
/** The transcript may grow between asking for its size and reading its end. */
const OVERLAP_BYTES = 2 ** 16;

const entry = z.object({
  timestamp: z.string(),
  payload: z.object({
    type: z.string().optional(),
    item: z.object({ id: z.string(), exit_code: z.number().nullish() }).optional(),
  }),
});

/** Follows what the transcript says of one command. Without a transcript it learns nothing. */
class CommandInTranscript implements CommandRecord {
  status: number | undefined;
  neverRan = false;
  private hasEnded = false;
  /** Whether Codex has gone on while a command ran. It then keeps that running past the end of the turn. */
  private hasMovedOn = false;
  private wasInterrupted = false;
  private readonly since = Date.now();
  private readBytes: number;

  constructor(
    private readonly path: string | null | undefined,
    private readonly id: string | undefined,
  ) {
    this.readBytes = this.size;
  }

  get isOver(): boolean {
    return this.hasEnded || (this.wasInterrupted && !this.hasMovedOn);
  }

  get outlastsTurn(): boolean {
    return this.hasMovedOn && !this.hasEnded;
  }

  /** Takes in the lines that were added since the last time. */
  update(): this {
    try {
      const { path, size, readBytes } = this;
      if (!path || size <= readBytes) return this;
      this.readBytes = size;
      for (const line of readTail(path, size - readBytes + OVERLAP_BYTES).lines) this.takeIn(line);
    } catch (error) {
      // The end of the turn still ends the watch.
      logError(error);
    }
    return this;
  }

  private get size(): number {
    return this.path ? (statSync(this.path, { throwIfNoEntry: false })?.size ?? 0) : 0;
  }

  private takeIn(line: string): void {
    if (!/"(item_completed|turn_aborted|command_sessions)"/.test(line)) return;
    const { data } = entry.safeParse(JSON.parse(line));
    if (!data || Date.parse(data.timestamp) < this.since) return;
    const { type, item } = data.payload;
    this.wasInterrupted ||= type === 'turn_aborted';
    this.hasMovedOn ||= line.includes('"status":"Running"');
    if (type !== 'item_completed' || !item || item.id !== this.id) return;
    this.hasEnded = true;
    this.status = item.exit_code ?? undefined;
    this.neverRan = this.status === undefined;
  }
}

interface OwnCommand {
  id: string | undefined;
  watched: WatchedCommand;
  transcript: CommandInTranscript;
}

/** The commands of one session that Codex runs itself. */
export class OwnCommands {
  private readonly unreported = new Set<OwnCommand>();

  /** Takes the checkpoint, so Codex must not start the command before this resolves. */
  async watch(admitted: AdmittedCommand, { id, sent }: CodexCall): Promise<void> {
    // An earlier command whose end has not been noticed yet would be blamed for this one's first writes.
    for (const earlier of this.unreported)
      if (earlier.transcript.update().isOver) await earlier.watched.end();
    const transcript = new CommandInTranscript(sent.transcript_path, id);
    const watched = await WatchedCommand.start(admitted, {
      record: () => transcript.update(),
      mountPoints: MOUNT_POINTS,
    });
    this.unreported.add({ id, watched, transcript });
    const timer = setInterval(() => transcript.update().isOver && void watched.end(), POLL_MS).unref();
    void watched.ended.then(() => clearInterval(timer));
  }

  /** Takes Codex's report that a command has ended. Resolves to whether its changes wait for a person. */
  async reported({ id }: CodexCall): Promise<boolean> {
    const command = [...this.unreported].find((one) => one.id === id);
    return command !== undefined && this.end(command);
  }

  /** Starts to judge what the unreported commands of the agent, or of one subagent, have written. */
  async turnEnded(holder: string | null): Promise<void> {
    for (const command of this.unreported) {
      const { watched, transcript } = command;
      if (watched.admitted.call.holder !== holder) continue;
      await (transcript.update().outlastsTurn ? watched.outlastTurn() : this.end(command));
    }
  }

  private end(command: OwnCommand): Promise<boolean> {
    this.unreported.delete(command);
    return command.watched.end();
  }
}
