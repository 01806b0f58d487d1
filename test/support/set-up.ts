import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { PolicyStore } from '../../server/config/policy-store';
import { starterPolicy, workspacePolicyPath } from '../../server/config/starter';
import { agentNamed, readSettings } from '../../server/setup/agents';
import { hookLauncher, installLaunchers } from '../../server/setup/launchers/launchers';
import { workspaceAt } from '../../server/workspace/workspace';
import { airlockBin } from './world';

function put(path, text) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

/** As `init --yes` and then `policy trust --yes` do, without the two seconds that they take to start. */
export function setUp({ folders, workspace }, agents) {
  if (!existsSync(workspacePolicyPath(workspace))) put(workspacePolicyPath(workspace), starterPolicy('ask'));
  if (agents.length > 0) installLaunchers(folders, dirname(airlockBin));
  for (const agent of agents.map(agentNamed)) {
    const { path, settings } = readSettings(agent, folders);
    agent.addHooks(settings, hookLauncher(folders));
    put(path, settings.text);
  }
  const store = new PolicyStore(folders);
  const { untrusted } = store.get(workspaceAt(workspace)).status;
  if (untrusted) store.trust(workspaceAt(workspace), untrusted.digest);
}
