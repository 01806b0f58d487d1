// Where a person has chosen drafts, an agent that they start from the editor works in one, with no new command to type.
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import * as z from 'zod';
import { agents } from '../agents';
import { SettingsFile } from '../agents/common/setup/settings-file';
import type { AgentDefinition } from '../agents/definition';
import type { DraftSetup } from '../protocol/status';
import { unlessMissing } from '../support/errors';
import type { Folders } from '../support/folders';
import { StoredRecord } from '../support/stored-record';
import { shellQuote } from '../support/text';
import type { Workspace } from '../workspace/workspace';
import { putDurably } from './launchers/durable-file';
import { commandPath } from './launchers/launchers';

const choices = new StoredRecord({
  version: 1,
  schema: z.object({
    repositories: z.array(z.string()),
    /** The data folders of editors whose settings may name a wrapper script. */
    editors: z.array(z.string()),
  }),
  // An agent that then starts with no draft is still held to the policy.
  onDamage: 'forget',
});

const recordOf = ({ state }: Folders): string => join(state, 'drafts-by-default.json');
const recorded = (folders: Folders): { repositories: string[]; editors: string[] } =>
  choices.read(recordOf(folders)) ?? { repositories: [], editors: [] };

/** No sandbox shows this folder, so an agent that starts another there finds the real program. */
const scriptsFolder = ({ state }: Folders): string => join(state, 'terminal');
const wrapperScript = ({ name }: AgentDefinition, folders: Folders): string =>
  join(scriptsFolder(folders), 'wrappers', name);

/** The scripts stay when drafts are switched off, and then only run the agent: an open shell remembers their paths. */
function installScripts(folders: Folders): void {
  const put = (path: string, ...lines: string[]): void =>
    putDurably(path, Buffer.from(['#!/bin/sh', '# Written by Airlock.', ...lines, ''].join('\n')), 0o700);
  for (const agent of agents) {
    const { name, program, inDraft } = agent;
    if (!inDraft || !program) continue;
    const start = `exec ${shellQuote(commandPath(folders))} start --where-possible --agent ${name} --`;
    put(join(scriptsFolder(folders), program), `${start} ${program} "$@"`);
    // An extension passes the path of its own copy of the program first, unless it has none.
    if (inDraft.wrapperSetting)
      put(
        wrapperScript(agent, folders),
        `case $1 in /*) ;; *) set -- ${program} "$@" ;; esac`,
        `${start} "$@"`,
      );
  }
}

export function hasChosenDrafts({ repository }: Workspace, folders: Folders): boolean {
  return recorded(folders).repositories.includes(repository);
}

export function chooseDrafts(workspace: Workspace, folders: Folders, isChosen: boolean): void {
  if (isChosen) installScripts(folders);
  if (isChosen === hasChosenDrafts(workspace, folders)) return;
  const { repositories, editors } = recorded(folders);
  const others = repositories.filter((one) => one !== workspace.repository);
  choices.write(recordOf(folders), {
    repositories: isChosen ? [...others, workspace.repository] : others,
    editors,
  });
  if (!isChosen && others.length === 0) forgetDraftChoices(folders);
}

export function describeDraftSetup(workspace: Workspace, folders: Folders): DraftSetup {
  return {
    byDefault: hasChosenDrafts(workspace, folders),
    command: commandPath(folders),
    scripts: scriptsFolder(folders),
    wrappers: agents.flatMap((agent) => {
      const setting = agent.inDraft?.wrapperSetting;
      return setting ? { title: agent.title, setting, script: wrapperScript(agent, folders) } : [];
    }),
  };
}

/** Notes an editor that is about to use the scripts. Its settings must be found again when it is closed, or Airlock is gone from it. */
export function noteEditor(folders: Folders, editor: string): void {
  const { repositories, editors } = recorded(folders);
  installScripts(folders);
  if (!editors.includes(editor))
    choices.write(recordOf(folders), { repositories, editors: [...editors, editor] });
}

/** An editor keeps settings for the user, for each profile, and, where it is a remote one, for the machine. */
function settingsFilesOf(editor: string): string[] {
  const profiles = join(editor, 'User', 'profiles');
  const ofProfiles = (unlessMissing(() => readdirSync(profiles)) ?? []).map((name) => join(profiles, name));
  return [join(editor, 'User'), join(editor, 'Machine'), ...ofProfiles].map((folder) =>
    join(folder, 'settings.json'),
  );
}

function unsetWrappers(path: string, folders: Folders): void {
  try {
    const before = readFileSync(path, 'utf8');
    if (!before.includes(dirname(scriptsFolder(folders)))) return;
    const settings = new SettingsFile(path, before);
    for (const agent of agents) {
      const setting = agent.inDraft?.wrapperSetting;
      if (setting && settings.value[setting] === wrapperScript(agent, folders))
        settings.set([setting], undefined);
    }
    if (settings.text !== before) writeFileAtomic.sync(path, settings.text);
  } catch {
    // A file that is missing or cannot be changed does no harm: the script that it names now only runs the agent.
  }
}

/** Switches drafts off as the default everywhere, and takes Airlock's wrappers out of the editors' settings. */
export function forgetDraftChoices(folders: Folders): void {
  const { editors } = recorded(folders);
  rmSync(recordOf(folders), { force: true });
  for (const path of editors.flatMap(settingsFilesOf)) unsetWrappers(path, folders);
}
