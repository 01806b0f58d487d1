// The seam between the gate and the ways of running a command. The gate hands a `Sandbox` a `Command` with
// the policy's plan, and gets back streams and, at the end, the command's changes. Whether those are on disk
// yet depends on the level.

import type { Server, Socket } from 'node:net';
import type { Readable, Writable } from 'node:stream';
import type { Level } from '../protocol/decision';
import type { SandboxPlan } from '../protocol/sandbox-plan';
import type { Change, ChangeSet } from '../workspace/files/change-set';
import type { FileView } from '../workspace/files/file-view';
import type { TreeCopy } from '../workspace/checkpoint/tree-copy';

export interface SandboxOptions {
  id: string;
  workspace: string;
  /** The repository's common git folder, where that is outside the workspace. */
  gitFolder: string | null;
  /** The user's real home folder. */
  home: string;
  /**
   * A folder in Airlock's state that only this sandbox uses, and that `close` removes. Its `tmp` is the
   * session's temporary folder.
   */
  folder: string;
  /** What the workspace's sessions share below `staged`. Without it, the sandbox makes a copy of its own. */
  treeCopy?: TreeCopy;
}

/** What a sandbox needs of a draft. */
export interface DraftedFiles extends FileView {
  /** The layer to lay over a real folder, if the draft covers anything in that. */
  layerOver(folder: string): string | undefined;
  /** The same, but only if the draft has changed one of git's ignore files. */
  ignoreFilesOver(folder: string): string | undefined;
  /** The folders in which it has files. */
  readonly folders: Iterable<string>;
  /** Each listener is told the paths that have changed. */
  readonly afterChange: Set<(paths: string[]) => void>;
  /** How many commands have its layer mounted. */
  mounts: number;
}

export interface TerminalSize {
  columns: number;
  rows: number;
}

export interface Command {
  /** The session or subagent that runs the command. Several of them may share one sandbox. */
  owner?: string;
  /** Keeps the owner's other commands from seeing its processes, as for an MCP server whose arguments may hold a token. */
  hasPrivateProcesses?: boolean;
  argv: string[];
  cwd: string;
  /** The caller's variables. Only those that cannot be secrets, and those that the plan names, are passed in. */
  env: Record<string, string>;
  /** Variables that an agent in a draft has set. They are sorted as `env` is, but decide nothing outside the sandbox. */
  agentEnv?: Record<string, string>;
  /** Variables that Airlock sets, over all others. */
  setEnv: Record<string, string>;
  /** Settings for the private home folder, by their paths in it. Only a sandbox's first command is asked for them. */
  homeFiles?: () => Record<string, string>;
  plan: SandboxPlan;
  /** By path: what the command reads in the place of a hidden file in the workspace. It still cannot change one. */
  committedFiles?: Map<string, Buffer>;
  /** The draft that it sees over the workspace, at `staged`. */
  draft?: DraftedFiles;
  /** Its /tmp, where that is not the sandbox's own. */
  tempFolder?: string;
  /** Set where the command needs a terminal; its output then all comes on `stdout`. */
  terminal: TerminalSize | null;
  /** Whether the command sees edits that are made while it runs. Such a command has no time limit. */
  live: boolean;
  /** Whether the plan's time limit is the agent's own for this call, and not the policy's. */
  hasCallersTimeout?: boolean;
  /** Folders that the command is known to rename, which an overlay must copy first. */
  renames: string[];
  /**
   * Where the sandbox has its own network, the command starts only once this has resolved. The set-up does
   * not wait for it.
   */
  ready?: Promise<unknown>;
  /** How many milliseconds the command has waited for a person. They do not count against its time limit. */
  waited?: () => number;
}

/** A folder on the caller's PATH that a command does not see. */
export interface WithheldToolchain {
  folder: string;
  /** The programs that the caller would run from there. */
  programs: string[];
  /** Those of them for which another of the same name, later on PATH, runs instead. */
  replaced: string[];
}

/** What a command did not get that it would have had outside. The functions do their work only when called. */
export interface Withheld {
  /** The names of the caller's variables that were not passed in. */
  variables(): string[];
  /** The host's sockets that the caller's variables name, or that well-known services have, and that were not lent. */
  sockets(): string[];
  toolchains: WithheldToolchain[];
  /** Why a path that exists on the host was absent: it is hidden, or outside all that is shown. Otherwise null. */
  whyAbsent(path: string): 'hidden' | 'outside' | null;
}

export interface CommandResult {
  /** The exit status, or 128 plus the number of the signal that ended the command. */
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
  /** Unset for a `host` command, from which nothing is withheld. */
  withheld?: Withheld;
  /** Paths that changed in place too, but were too large to copy, and so are not among the changes. */
  uncopied?: string[];
  /** Set where processes that the command started are still running. */
  later?: LaterWrites;
  /** Resolves once the staged content may be moved. Until then it can only be read. */
  movable?: Promise<void>;
  /**
   * Gives files that were only touched their new times, so that builds stay fresh. Call it where nothing was refused.
   * Returns those files, each with the change time that it had until then.
   */
  landTimes?(): Promise<Map<string, number>>;
  /** For a command in a draft, whose times cannot land: the files that it only touched, as changes. */
  touched?: ChangeSet;
  /** Frees the staged content, once it has landed or was copied. */
  release: () => Promise<void>;
}

/** The writes that were found since the last collection. */
export type Collected = Omit<CommandResult, 'status'>;

/** What a command's processes write after it has ended. */
export interface LaterWrites {
  /** Collects the writes since the last call. It exists only where writes land at once. */
  soFar?(): Promise<Collected>;
  /** The remaining writes, once the last process has ended. */
  last: Promise<Collected>;
}

/** The staged writes of a `live` command that has not ended. */
export interface Interim {
  /** Git's indexes of which the command has a version of its own, which `catchUp` would replace. */
  markedIndexes: string[];
  /** Collects what the command has written since the last call, but for what `isLeft` leaves to a later one. */
  collect(isLeft?: (change: Change) => boolean): Promise<Collected>;
  /** Shows the command the edits made so far. At `paths`, the real files replace what was collected. */
  catchUp(paths: string[]): Promise<void>;
}

export interface RunningCommand {
  /** Set only where writes are staged. */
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
  /** False where the sandbox is known to have no process. */
  readonly busy?: boolean;
  run(command: Command): Promise<RunningCommand>;
  /**
   * Takes a checkpoint for a command that somebody else starts, where writes land at once. The function that it gives
   * collects the writes since its last call. Call that until `goesOn` is false.
   */
  watch?(plan: SandboxPlan): Promise<(goesOn: boolean) => Promise<Collected>>;
  /**
   * Listens on 127.0.0.1 of the session's own network, where it has one. The server closes with the sandbox.
   */
  listen?(port: number): Promise<Server>;
  /**
   * Listens on the one port that commands can reach, where they share the host's loopback. The server closes
   * with the sandbox.
   */
  listenOnHost?(): Promise<Server>;
  /** Connects to a server that the session's own commands run on this port of its loopback. Null where none listens. */
  findOwnServer?(port: number): ((host: string) => Promise<Socket>) | null;
  /** Where it has a network of its own, says how connections have fared there. */
  connectionsTried?(): ConnectionsTried | undefined;
  /** Kills every process that the commands of this session or subagent started. */
  stop?(owner: string): void;
  /** Ends every process and removes every mount and file. Returns what could not be cleaned up. */
  close(): Promise<string[]>;
}

export interface ConnectionsTried {
  /** How many have found nothing that listens, since the sandbox was made. */
  failed: number;
  /** The ports that listen, or that had a connection within the last minute. */
  portsInUse(): Set<number>;
}
