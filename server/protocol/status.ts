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
  /** This is set while the machine cannot be shown to reach `level`, which never drops by itself. */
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

export interface WorkspaceStatus {
  /** The folder that was asked about. */
  folder: string;
  /** This path is canonical. */
  workspace: string;
  enforcement: Enforcement;
  policy: PolicyStatus;
  agents: AgentStatus[];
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
