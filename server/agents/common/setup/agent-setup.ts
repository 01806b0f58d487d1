import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import * as z from 'zod';
import type { Problem } from '../../../protocol/status';
import type { Folders } from '../../../support/folders';
import type { ListedHook } from '../other-hooks/listing';
import type { SettingsFile } from './settings-file';
import { findWindowsProgram } from '../../../support/windows-programs';

/** A file in which an agent keeps its MCP servers. */
export interface ServerSettings {
  path: string;
  /** The keys that lead to each table of servers. */
  tables: string[][];
}

/** One of Airlock's hooks, as an agent's settings hold it. */
export interface InstalledLine {
  event: string;
  line: string;
  /** Whether its event can stop a call. */
  canBlock: boolean;
}

/** A rule, an extra folder or a variable that the user has set in an agent's own settings. */
export interface Allowance {
  /** As the settings spell it. */
  name: string;
  /** A pattern for a policy, a variable's value, or why a policy cannot take it. */
  meaning: { kind: 'read' | 'write' | 'net' | 'tool'; pattern: string } | { value: string } | { why: string };
}

/** How one agent is connected to Airlock. */
export interface AgentSetup {
  /** The user's own settings file, so that one hook serves every project and worktree. */
  settingsPath(folders: Folders): string;
  isDetected(folders: Folders): boolean;
  hasHooks(settings: SettingsFile): boolean;
  installedLines(settings: SettingsFile): InstalledLine[];
  /** Whether the file has every hook, each with a line that leads to this launcher. */
  hasAllHooks(settings: SettingsFile, launcher: string): boolean;
  /** Adds the hooks, and leaves the file unchanged where it has exactly these already. */
  addHooks(settings: SettingsFile, launcher: string): void;
  removeHooks(settings: SettingsFile): void;
  /** Lists what keeps installed hooks from working in this workspace. */
  obstacles(folders: Folders, workspace: string, airlockCommand: string): Problem[];
  /** Lists the files that hold MCP servers, both the user's own and this workspace's. */
  serverSettings(folders: Folders, workspace: string): ServerSettings[];
  /** Lists what `init` may offer to carry over into the user's own policy. */
  allowances?(folders: Folders, workspace: string): Allowance[];
  /** The text that the agent replaces with the open folder, if it may start an MCP server in any folder. */
  openFolderVariable?: string;
  /** Why no hook could govern the agent on this machine, and what would mend that. `init` then refuses it. */
  whyUngovernable?(): Problem | undefined;
  /** The shell that the agent gives a hook line to, except on Windows. `doctor` tries the lines through the same one. */
  hookShell?(): string;
  /** Where the hook is a plug-in and has no lines: a module for Node that sends its standard input through that. */
  plugInTrial?(settings: SettingsFile): string;
  /** What the agent puts before a hook line on Windows, where that is how the line gets its message. */
  powerShellPreamble?: string;
  /** The reply that the agent takes for a denial. */
  denial: z.ZodType;
  /** The user's hooks that could replace Airlock's wrapper. Leave it out where Airlock always has the last word. */
  laterHooks?(folders: Folders, workspace: string): ListedHook[];
  /** What to do about such a hook, where moving it before Airlock's entry is not enough. */
  laterHookFix?(folders: Folders): string;
  /** How to replace a hook line without `--confirm`, where `airlock init` alone does not. */
  unconfirmedLineFix?(folders: Folders): string;
}

export const posixShell = (): string => '/bin/sh';

/** A denial in the form that `preToolReply` gives. */
export const preToolDenial = z.object({
  hookSpecificOutput: z.object({ permissionDecision: z.literal('deny') }),
});

export function serversUnder(key: string, name: string, folders: string[]): ServerSettings[] {
  return folders.map((folder) => ({ path: join(folder, name), tables: [[key]] }));
}

export function isOnPath(program: string): boolean {
  if (process.platform === 'win32') return findWindowsProgram(program, process.env) !== undefined;
  return (process.env.PATH ?? '').split(delimiter).some((folder) => existsSync(join(folder, program)));
}

export function switchedOff(setting: string, path: string): Problem {
  return { message: 'Its hooks are switched off.', fix: `Remove "${setting}" from ${path}.` };
}
