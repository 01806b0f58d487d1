import { execFile } from 'node:child_process';
import type * as vscode from 'vscode';
import type { AgentStatus } from '../../server/protocol/status';
import { airlockProgram } from '../daemon/program';

/** Each agent's state once `doctor` has tried its hooks, in this window's environment as its agents have it. */
export function triedAgents(context: vscode.ExtensionContext, folder: string): Promise<AgentStatus[]> {
  const { command, args, env } = airlockProgram(context, 'doctor', '--json');
  return new Promise((resolve, reject) => {
    // It exits 1 where it finds a problem, and has then printed its findings all the same.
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
