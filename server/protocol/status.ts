import type { Level, PolicyStatus } from './decision';

export interface Problem {
  message: string;
  /** The exact thing to do about it. */
  fix: string;
}

export interface Enforcement {
  level: Level;
  /** What keeps this machine from a higher level, if it could reach one. */
  problem: Problem | null;
  /** This is set while commands cannot be shown to run here at `level`, which never drops by itself. */
  refusesCommands?: true;
}

export interface AgentStatus {
  name: string;
  title: string;
  /** The command that starts it, for an agent that runs in a terminal. */
  program?: string;
  /** Whether it seems to be installed on this machine. */
  detected: boolean;
  state: 'not set up' | 'set up' | 'seen working';
  problems: Problem[];
}

/** What an editor needs to start agents in drafts. */
export interface DraftSetup {
  /** Whether the person has chosen that an agent which they start from the editor works in a draft here. */
  byDefault: boolean;
  /** The installed `airlock` command. */
  command: string;
  /** A folder for a terminal's PATH, with a script under the name of each agent's program. */
  scripts: string;
  /** The settings by which agents' own extensions can be led through such a script. */
  wrappers: { title: string; setting: string; script: string }[];
}

export interface WorkspaceStatus {
  /** The folder that was asked about. */
  folder: string;
  /** This path is canonical. */
  workspace: string;
  enforcement: Enforcement;
  policy: PolicyStatus;
  agents: AgentStatus[];
  drafts: DraftSetup;
  /** This is set while hooks give no opinion. */
  paused: { until: string } | null;
  /** This is set while the lunch switch is on. Revoking `grant` turns it off. */
  lunch: { grant: string; until: string } | null;
}

/** A file that set-up would write. */
export interface PlannedEdit {
  path: string;
  purpose: string;
  before: string | null;
  after: string;
}

export interface SetupPlan {
  /** Names these exact edits, so that only what was shown is applied. */
  digest: string;
  edits: PlannedEdit[];
}

export interface DaemonStatus {
  pid: number;
  version: string;
  /** Reviews and commands in progress. */
  waiting: number;
}
