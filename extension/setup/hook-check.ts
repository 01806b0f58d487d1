import { execFile } from 'node:child_process';
import type * as vscode from 'vscode';
import type { AgentStatus } from '../../server/protocol/status';
import { airlockProgram } from '../daemon/program';

/** Has `doctor` try each agent's hooks. It runs in this window's environment, which the window's agents inherit. */
export function checkAgentHooks(context: vscode.ExtensionContext, folder: string): Promise<AgentStatus[]> {
  const { command, args, env } = airlockProgram(context, 'doctor', '--json');
  return new Promise((resolve, reject) => {
    // `doctor` exits with 1 if it finds a problem, but still prints its findings, so the status is ignored.
    execFile(command, args, { cwd: folder, env: { ...process.env, ...env } }, (error, stdout, stderr) => {
      try {
        resolve((JSON.parse(stdout) as { agents: AgentStatus[] }).agents);
      } catch {
        reject(
          new Error(`The hooks are written, but could not be tried: ${stderr.trim() || error?.message}`),
        );
      }
    });
  });
}
