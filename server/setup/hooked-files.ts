import { lstatSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import * as z from 'zod';
import { agents } from '../agents';
import { SettingsFile } from '../agents/common/setup/settings-file';
import type { AgentDefinition } from '../agents/definition';
import { describeError, Refusal, unlessMissing } from '../support/errors';
import type { Folders } from '../support/folders';
import { forgetEscaped } from '../support/escaped-agents';
import { StoredRecord } from '../support/stored-record';
import { agentNamed, readSettings } from './agents';
import { forgetDraftChoices } from './drafts-by-default';
import { hookLauncher } from './launchers/launchers';
import { forgetSeen } from './seen-agents';

const hookedFile = z.object({
  agent: z.string(),
  path: z.string(),
  /** The file's earlier text, if it existed but held no settings. Removing the hooks puts that text back. */
  blank: z.string().optional(),
});
type HookedFile = z.output<typeof hookedFile>;

const hookedFiles = new StoredRecord({
  version: 1,
  schema: z.object({ files: z.array(hookedFile) }),
  onDamage: 'refuse',
});

const recordOf = ({ state }: Folders): string => join(state, 'hooked-files.json');
const fileOf = (agent: AgentDefinition, folders: Folders): HookedFile => ({
  agent: agent.name,
  path: agent.settingsPath(folders),
});
const isSame = (one: HookedFile, other: HookedFile): boolean =>
  one.agent === other.agent && one.path === other.path;

function recorded(folders: Folders): HookedFile[] {
  try {
    return hookedFiles.read(recordOf(folders))?.files ?? [];
  } catch (error) {
    throw new Refusal(`${describeError(error)}. It only lists where hooks are: delete it, and try again`);
  }
}

/**
 * Describes the file before Airlock edits it. Gives undefined where it has hooks already, and so no longer shows
 * what it was.
 */
function beforeHooks(agent: AgentDefinition, folders: Folders): HookedFile | undefined {
  const { path, before, settings } = readSettings(agent, folders);
  if (before?.includes('airlock-hook')) return undefined;
  agent.addHooks(settings, hookLauncher(folders));
  agent.removeHooks(settings);
  return { agent: agent.name, path, ...(before !== null && settings.isEmpty && { blank: before }) };
}

/** Records where the hooks go, because a variable may place a settings file and be unset when Airlock is removed. */
export function noteHookedFiles(chosen: AgentDefinition[], folders: Folders): void {
  const known = recorded(folders);
  const noted = chosen.map((agent) => {
    const file = fileOf(agent, folders);
    return beforeHooks(agent, folders) ?? known.find((one) => isSame(one, file)) ?? file;
  });
  const files = [...known.filter((file) => !noted.some((one) => isSame(one, file))), ...noted];
  if (noted.length > 0) hookedFiles.write(recordOf(folders), { files });
}

/** Removes Airlock's hooks from one file, and returns whether it had any. */
function removeFrom({ agent, path, blank }: HookedFile): boolean {
  const before = unlessMissing(() => readFileSync(path, 'utf8'));
  // What is wrong with a file that Airlock never wrote to is no concern here.
  if (!before?.includes('airlock-hook')) return false;
  const settings = new SettingsFile(path, before);
  agentNamed(agent).removeHooks(settings);
  if (settings.text === before) return false;
  if (!settings.isEmpty) writeFileAtomic.sync(path, settings.text);
  else if (blank === undefined && lstatSync(path).isFile()) rmSync(path);
  else writeFileAtomic.sync(path, blank ?? settings.text);
  return true;
}

/** Takes Airlock's hooks out of every agent's settings, and names the files that had any. */
export function removeHooks(folders: Folders): string[] {
  const problems = new Set<string>();
  function attempt<Result>(step: () => Result): Result | undefined {
    try {
      return step();
    } catch (error) {
      // A hook that is left behind denies every call, so one broken file must not keep the others' in place.
      problems.add(describeError(error));
      return undefined;
    }
  }
  attempt(() => forgetDraftChoices(folders));
  for (const { name } of agents) attempt(() => forgetSeen(folders, name));
  for (const { name } of agents) attempt(() => forgetEscaped(folders, name));
  const files = [
    ...(attempt(() => recorded(folders)) ?? []),
    ...agents.map((agent) => fileOf(agent, folders)),
  ];
  const paths = files.filter((file) => attempt(() => removeFrom(file))).map(({ path }) => path);
  if (problems.size > 0) throw new Refusal([...problems].join('\n'));
  rmSync(recordOf(folders), { force: true });
  return paths;
}
