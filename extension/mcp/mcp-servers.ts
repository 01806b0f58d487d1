import * as vscode from 'vscode';
import { airlockProgram } from '../daemon/program';
import type { Services } from '../state/services';

/** Offers `airlock mcp` to the editor's chat, once for each workspace. An untrusted window knows no workspaces, so it offers none. */
export function offerMcpServers({ context, workspaces }: Services): vscode.Disposable[] {
  const changed = new vscode.EventEmitter<void>();
  let offered = '[]';
  const provider = vscode.lm.registerMcpServerDefinitionProvider('airlock.mcp', {
    onDidChangeMcpServerDefinitions: changed.event,
    provideMcpServerDefinitions: () =>
      workspaces.all.map(({ folder, workspace }) => {
        const { command, args, env } = airlockProgram(context, 'mcp', '--agent', 'vscode');
        const label = ['Airlock', workspaces.nameOf(workspace)].filter(Boolean).join(': ');
        const server = new vscode.McpStdioServerDefinition(label, command, args, env, AIRLOCK_VERSION);
        server.cwd = vscode.Uri.file(folder);
        return server;
      }),
  });
  return [
    provider,
    workspaces.onDidChange(() => {
      const folders = JSON.stringify(workspaces.all.map(({ folder }) => folder));
      // While the daemon restarts no workspace is known, and a chat must not lose its server for that.
      if (folders === offered || workspaces.all.length === 0) return;
      offered = folders;
      changed.fire();
    }),
  ];
}
