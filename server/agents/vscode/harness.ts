// VS Code's newer agent, the Copilot harness, is Copilot CLI's runtime with some of the editor's tools added. It speaks
// that agent's dialect, but its sessions are VS Code's, so that one name in a policy covers the whole chat.
import { join } from 'node:path';
import type { Adapter } from '../adapter';
import { serversIn } from '../common/agent-files';
import { refusedTool } from '../common/refusals';
import { eachOf, plainTool } from '../common/tools';
import { createAdapter } from '../copilot/hooks';
import { tools as runtimeTools } from '../copilot/tools';
import { editorTools } from './editor-tools';
import { AGENT, settingsFolders } from './settings';

/** What VS Code sets `AI_AGENT` to for the runtime. */
export const HARNESS = 'github_copilot_vscode_agent';

export const harnessTools: typeof runtimeTools = {
  ...runtimeTools,
  ...editorTools('harness', { shell: 'bash', search: 'grep' }),
  ...eachOf(
    ['create_session', 'send_message', 'set_workspace', 'configureAutomation', 'runAutomation'],
    refusedTool("the work would go on outside this session's limits. Use task, or ask the user to start it."),
  ),
  // These show or remove what belongs to the user, or to other conversations.
  ...eachOf(
    [
      'list_sessions',
      'get_session_context',
      'delete_session',
      'listAutomations',
      'deleteAutomation',
      'resolveComments',
      'deleteComments',
    ],
    plainTool,
  ),
};

export function createHarnessAdapter(): Adapter {
  return createAdapter({
    agent: AGENT,
    tools: harnessTools,
    endsEachTurn: true,
    servers: (session, { gate, relays }) => [
      ...settingsFolders(gate.folders, session.workspace.root).flatMap((folder) =>
        serversIn(join(folder, 'mcp.json')),
      ),
      ...relays.serving(session).map(({ server }) => server),
    ],
  });
}
