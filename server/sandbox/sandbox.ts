import type { Server } from 'node:net';
import type { Readable, Writable } from 'node:stream';
import type { Level } from '../protocol/decision';
import type { SandboxPlan } from '../protocol/sandbox-plan';
import type { ChangeSet } from '../workspace/change-set';

export interface SandboxOptions {
  id: string;
  workspace: string;
  /** The repository's common git folder, where that is outside the workspace. */
  gitFolder: string | null;
  /** The user's real home folder. */
  home: string;
  /** Private to this sandbox and inside Airlock's state; removed by `close`. Its `tmp` is the session's temporary folder. */
  folder: string;
}

export interface TerminalSize {
  columns: number;
  rows: number;
}

export interface Command {
  /** The session that it belongs to, where several share the sandbox. */
  owner?: string;
  argv: string[];
  cwd: string;
  /** The caller's variables. Only a safe basic set and the plan's are passed in. */
  env: Record<string, string>;
  /** Variables that Airlock sets, over all others. */
  setEnv: Record<string, string>;
  plan: SandboxPlan;
  /** Set where the command needs a terminal; its output then all comes on `stdout`. */
  terminal: TerminalSize | null;
  /** Sees later edits, and has no time limit. */
  live: boolean;
  /** Folders that the command is known to rename, which an overlay must copy first. */
  renames: string[];
  /** In a sandbox that can `listen`, the command starts only after this. The set-up does not wait for it. */
  ready?: Promise<unknown>;
  /** Milliseconds for which it has waited for a person, which do not count against its time limit. */
  waited?: () => number;
}

export interface CommandResult {
  /** 128 plus the signal's number, where one ended it. */
  status: number;
  changes: ChangeSet;
  /** Whether the changes are on disk already, as they are below `staged`. */
  landed: boolean;
  /** Changed paths that someone else also changed while the command ran. */
  stale: string[];
  /** Changes that can never land, such as a FIFO or the loss of a hidden file. */
  refused: { path: string; why: string }[];
  /** What the agent should know, a sentence each: a limit that was reached, or a way around a failure. */
  notes: string[];
  /** Paths that changed in place too, but were too large to copy, and so are not among the changes. */
  uncopied?: string[];
  /** Set where processes that it started live on. */
  later?: LaterWrites;
  /** Resolves once the staged content may be moved. Until then it can only be read. */
  movable?: Promise<void>;
  /** Gives files that were only touched their new times, so that builds stay fresh. Call it where nothing was refused. */
  landTimes?(): Promise<void>;
  /** Frees the staged content, once it has landed or was copied. */
  release: () => Promise<void>;
}

/** The writes of one stretch of time. */
export type Collected = Omit<CommandResult, 'status'>;

/** What a command's processes write after it has ended. */
export interface LaterWrites {
  /** Where writes land at once: those since this was last called. */
  soFar?(): Promise<Collected>;
  /** The rest, once the last process has ended. */
  last: Promise<Collected>;
}

/** The staged writes of a `live` command that has not ended. */
export interface Interim {
  /** What it has written since this was last called. */
  collect(): Promise<Omit<CommandResult, 'status'>>;
  /** Shows it the edits made so far, and the real files at these paths in place of what was collected. */
  catchUp(paths: string[]): Promise<void>;
}

export interface RunningCommand {
  /** Only where writes are staged. */
  interim?: Interim;
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
  signal(name: NodeJS.Signals): void;
  resize(size: TerminalSize): void;
  /** Resolves after the output has ended, though processes that the command started may live on. */
  result: Promise<CommandResult>;
}

/** A session's files and processes, at one level. */
export interface Sandbox {
  readonly level: Level;
  /** False where it is known to have no process. */
  readonly busy?: boolean;
  run(command: Command): Promise<RunningCommand>;
  /** A socket that listens on 127.0.0.1 of the session's own network, where it has one. It closes with the sandbox. */
  listen?(port: number): Promise<Server>;
  /** Where commands share the host's loopback: the one port there that they can reach. It closes with the sandbox. */
  listenOnHost?(): Promise<Server>;
  /** Kills what one session's commands started, where it runs any. */
  stop?(owner: string): void;
  /** Ends every process and removes every mount and file. Returns what could not be cleaned up. */
  close(): Promise<string[]>;
}
