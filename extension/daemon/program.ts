import type * as vscode from 'vscode';

/** Says how to run the bundled `airlock` command on the editor's own runtime, since the user may have no Node. */
export function airlockProgram(
  context: vscode.ExtensionContext,
  ...words: string[]
): { command: string; args: string[]; env: Record<string, string> } {
  const args = [context.asAbsolutePath('dist/airlock.js'), ...words];
  return { command: process.execPath, args, env: { ELECTRON_RUN_AS_NODE: '1' } };
}
