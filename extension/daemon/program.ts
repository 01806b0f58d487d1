import { execFile } from 'node:child_process';
import type * as vscode from 'vscode';
import { Refusal } from '../../server/support/errors';

/** Says how to run the bundled `airlock` command on the editor's own runtime, since the user may have no Node. */
export function airlockProgram(
  context: vscode.ExtensionContext,
  ...words: string[]
): { command: string; args: string[]; env: Record<string, string> } {
  const args = [context.asAbsolutePath('dist/airlock.js'), ...words];
  return { command: process.execPath, args, env: { ELECTRON_RUN_AS_NODE: '1' } };
}

/** Runs the bundled command in `cwd`, and gives what it prints. Where it fails, its own message is the refusal. */
export function runAirlock(context: vscode.ExtensionContext, cwd: string, words: string[]): Promise<string> {
  const { command, args, env } = airlockProgram(context, ...words);
  return new Promise((resolve, reject) => {
    execFile(command, args, { cwd, env: { ...process.env, ...env } }, (error, output, complaint) => {
      if (error) reject(new Refusal(complaint.trim().replace(/^airlock: /i, '') || error.message));
      else resolve(output);
    });
  });
}
