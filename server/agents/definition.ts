// Everything that Airlock knows about an agent is in that agent's folder, and the rest of the code reads it
// from the AgentDefinition which the folder's `index.ts` exports. `agents/index.ts` lists the definitions.
import type { OwnPlaces } from '../sandbox/linux/confinement/own-places';
import type { Folders } from '../support/folders';
import type { Adapter } from './adapter';
import type { AgentSetup } from './common/setup/agent-setup';

/** What an agent needs in order to run in a draft. */
export interface InDraft {
  /** `env` holds the variables that it is started with. */
  places(folders: Folders, env: Record<string, string>): OwnPlaces;
  /** The first arguments with which it looks after its own set-up. Typed in an editor's terminal, those start no draft. */
  upkeepCommands: string[];
  /** The setting by which its own VS Code extension starts it through another program. */
  wrapperSetting?: string;
}

export interface AgentDefinition extends AgentSetup {
  /** The name in hook lines, rules, traces and `--agent`. It is also the name of the agent's folder. */
  name: string;
  /** The name that people are shown. */
  title: string;
  /** The command that starts the agent, if it runs in a terminal. */
  program?: string;
  /** The variables that the agent sets for its commands. Airlock asks no questions on such a command's terminal. */
  commandVariables: string[];
  /** The field of an MCP request's `_meta` in which the agent gives its own id for the call. */
  mcpCallIdField?: string;
  /** Set where other agents load this agent's hook file too, so that its hook lines may bring their messages. */
  sharesHookFile?: boolean;
  /** Set where the adapter answers `airlock run --from-shell`, which a script in the agent's shell calls. */
  answersShellGuard?: boolean;
  /** Gives the words that start the whole agent in a sandbox, whose home folder has none of the user's settings. */
  wordsInSandbox?(argv: string[], home: string): string[];
  /** Set where it runs in a terminal, and so can be started in a draft. */
  inDraft?: InDraft;
  /** Only the daemon calls this. The import is dynamic so that commands such as `doctor` do not load the gate. */
  loadAdapter(): Promise<Adapter>;
}
