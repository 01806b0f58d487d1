import { lstatSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { describeError, Refusal, unlessMissing } from '../support/errors';
import type { Folders } from '../support/folders';
import { readRecord, writeRecord } from '../support/records';
import type { AgentSetup } from './agent';
import { agentNamed, agents } from './agents';
import { forgetSeen } from './seen';
import { SettingsFile } from './settings-file';

const FORMAT = 1;

interface HookedFile {
  agent: string;
  path: string;
}

const recordOf = ({ state }: Folders): string => join(state, 'hooked-files.json');
const filesOf = (chosen: AgentSetup[], folders: Folders): HookedFile[] =>
  chosen.map((agent) => ({ agent: agent.name, path: agent.settingsPath(folders) }));

function recorded(folders: Folders): HookedFile[] {
  try {
    return readRecord<{ files: HookedFile[] }>(recordOf(folders), FORMAT)?.files ?? [];
  } catch (error) {
    throw new Refusal(`${describeError(error)}. It only lists where hooks are: delete it, and try again`);
  }
}

/** A variable such as CODEX_HOME places a settings file, and may not be set where Airlock is removed. */
export function noteHookedFiles(chosen: AgentSetup[], folders: Folders): void {
  const known = recorded(folders);
  const added = filesOf(chosen, folders).filter(
    ({ agent, path }) => !known.some((file) => file.agent === agent && file.path === path),
  );
  if (added.length > 0) writeRecord(recordOf(folders), FORMAT, { files: [...known, ...added] });
}

/** Whether the file had any. */
function removeFrom({ agent, path }: HookedFile): boolean {
  const before = unlessMissing(() => readFileSync(path, 'utf8'));
  // What is wrong with a file that Airlock never wrote to is no concern here.
  if (!before?.includes('airlock-hook')) return false;
  const settings = new SettingsFile(path, before);
  agentNamed(agent).removeHooks(settings);
  if (settings.text === before) return false;
  if (/^\s*\{\s*\}\s*$/.test(settings.text) && lstatSync(path).isFile()) rmSync(path);
  else writeFileAtomic.sync(path, settings.text);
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
  for (const { name } of agents) attempt(() => forgetSeen(folders, name));
  const files = [...filesOf(agents, folders), ...(attempt(() => recorded(folders)) ?? [])];
  const paths = files.filter((file) => attempt(() => removeFrom(file))).map(({ path }) => path);
  if (problems.size > 0) throw new Refusal([...problems].join('\n'));
  rmSync(recordOf(folders), { force: true });
  return paths;
}
