// Where a person has chosen drafts, the editor's terminals and agents' own extensions start agents through Airlock's scripts.
import { delimiter, resolve } from 'node:path';
import * as vscode from 'vscode';
import type { DraftSetup } from '../../server/protocol/status';
import { setContext } from '../editor/commands';
import { coalesced } from '../editor/refresh';
import type { Services } from '../state/services';
import { plainLabel } from '../text/escape';
import { canDraft } from './terminal';

const WARNED_KEY = 'warnedOfOwnWrapper';

/** The daemon takes the setting out again, since it must go even when no window is open. */
async function setWrapper(
  { globalState }: vscode.ExtensionContext,
  { title, setting, script }: DraftSetup['wrappers'][number],
): Promise<void> {
  const configuration = vscode.workspace.getConfiguration();
  const { defaultValue, globalValue } = configuration.inspect(setting) ?? {};
  // A setting has a default only while the extension that declares it is installed.
  if (defaultValue === undefined || configuration.get(setting) === script) return;
  if (globalValue === undefined && !configuration.get(setting))
    return configuration.update(setting, script, vscode.ConfigurationTarget.Global);
  if (globalState.get(`${WARNED_KEY}.${setting}`)) return;
  await globalState.update(`${WARNED_KEY}.${setting}`, true);
  void vscode.window.showWarningMessage(
    plainLabel(
      `${title}'s own extension starts no draft, because you have set ${setting}. To get one, have your wrapper run ${script}.`,
      1000,
    ),
  );
}

export function startDraftsByDefault({ context, daemon, workspaces }: Services): vscode.Disposable[] {
  const variables = context.environmentVariableCollection;
  variables.description = 'Starts coding agents in a draft, in the folders for which you chose that.';
  let applied: string | undefined;

  async function apply(): Promise<void> {
    // While the daemon is away, terminals keep what they have: the scripts start it again.
    if (!workspaces.isLoaded) return;
    setContext('airlock.canDraft', workspaces.all.some(canDraft));
    const setup = workspaces.all.find(({ drafts }) => drafts.byDefault)?.drafts;
    const wanted = JSON.stringify([setup, vscode.extensions.all.length]);
    if (wanted === applied) return;
    if (setup) {
      // An extension's storage is `User/globalStorage/ID` in the editor's data folder.
      await daemon.request('setup/editor', { data: resolve(context.globalStorageUri.fsPath, '../../..') });
      // A shell's start-up files often put the agent's own folder first, so this is done again after they have run.
      variables.prepend('PATH', setup.scripts + delimiter, {
        applyAtProcessCreation: true,
        applyAtShellIntegration: true,
      });
      for (const wrapper of setup.wrappers) await setWrapper(context, wrapper);
    } else {
      variables.delete('PATH');
    }
    applied = wanted;
  }

  const applySoon = coalesced(apply, daemon.logFailure, 0);
  return [workspaces.onDidChange(applySoon), vscode.extensions.onDidChange(applySoon)];
}
