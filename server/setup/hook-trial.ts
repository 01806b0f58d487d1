// Tries an agent's installed hook lines as the agent would run them: through its shell, with a message on stdin.
// The message is a decoy, which the daemon denies by name before it opens a session or notes the agent as seen.
// So a pass shows that the line, the shell, the launcher and the daemon together bring a denial to the agent.
import { spawn } from 'node:child_process';
import { type InstalledLine, posixShell } from '../agents/common/setup/agent-setup';
import type { AgentDefinition } from '../agents/definition';
import { DECOY_FIELD, HUNG_AFTER_MS, SESSION_VARIABLE } from '../protocol/transport/endpoint';
import type { Problem } from '../protocol/status';
import { describeError } from '../support/errors';
import type { Folders } from '../support/folders';
import { newId } from '../support/ids';
import { oneLine } from '../support/text';
import { readSettings } from './agents';
import { findPowerShell } from '../support/windows-programs';
import { parseJson } from '../support/json';

/** The hook gets long enough to give up on the daemon by itself, and to say why. */
const TRIAL_TIMEOUT_MS = 3 * HUNG_AFTER_MS;
const MAX_OUTPUT_LENGTH = 65_536;

interface LineResult {
  status: number | null;
  stdout: string;
  stderr: string;
}

/** Gives the words that run a line as its agent would, and what a person is told that it was tried through. */
function wayToRun(agent: AgentDefinition, line: string): { shell: string; words: string[] } {
  if (agent.plugInTrial)
    return { shell: 'its plug-in', words: [process.execPath, '--input-type=module', '-e', line] };
  if (process.platform !== 'win32') {
    const shell = agent.hookShell?.() ?? posixShell();
    return { shell, words: [shell, '-c', line] };
  }
  const shell = findPowerShell() ?? 'PowerShell';
  const options = ['-NoProfile', '-NonInteractive', '-Command'];
  return { shell, words: [shell, ...options, (agent.powerShellPreamble ?? '') + line] };
}

function runLine([program = '', ...args]: string[], cwd: string, input: string): Promise<LineResult> {
  const { [SESSION_VARIABLE]: _ticket, ELECTRON_RUN_AS_NODE, ...env } = process.env;
  const asNode = program === process.execPath && { ELECTRON_RUN_AS_NODE: '1' };
  // With a socket as its input and no SHLVL, Bash would read ~/.bashrc, which it does not under an agent.
  const child = spawn(program, args, { cwd, env: { SHLVL: '1', ...env, ...asNode }, windowsHide: true });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].setEncoding('utf8').on('data', (text: string) => {
      output[name] = (output[name] + text).slice(0, MAX_OUTPUT_LENGTH);
    });
  }
  child.stdin.on('error', () => {}).end(input);
  return new Promise((resolve) => {
    const end = (status: number | null, cause?: string): void => {
      clearTimeout(timer);
      for (const stream of child.stdio) stream?.destroy();
      resolve({ status, ...output, ...(cause && { stderr: cause }) });
    };
    const timer = setTimeout(() => {
      child.kill('SIGKILL');
      end(null, 'it did not answer in time');
    }, TRIAL_TIMEOUT_MS);
    child.on('error', (error) => end(null, describeError(error))).on('close', (status) => end(status));
  });
}

async function tryLine(
  agent: AgentDefinition,
  installed: InstalledLine,
  cwd: string,
): Promise<Problem | null> {
  const { denial } = agent;
  const isWindows = process.platform === 'win32';
  const { shell, words } = wayToRun(agent, installed.line);
  const decoy = newId('call');
  const { status, stdout, stderr } = await runLine(words, cwd, JSON.stringify({ [DECOY_FIELD]: decoy }));
  const hook = `Its ${installed.event} hook, tried through ${shell},`;
  const fix = `Run \`airlock init --agent ${agent.name}\`, or "Airlock: Set Up This Folder" in the editor.`;
  if (status !== 0) {
    const cause = oneLine(stderr.trim().split('\n')[0] || `status ${status}`, 400);
    return {
      message: `${hook} fails: ${cause}`,
      fix: `Mend that cause, if it names one. Then run \`airlock daemon stop\` and \`airlock init --agent ${agent.name}\`.`,
    };
  }
  if (!installed.canBlock) return null;
  if (!stdout.includes(decoy)) {
    return denial.safeParse(parseJson(stdout)).success
      ? { message: `${hook} is answered by a daemon of another version.`, fix: 'Run `airlock daemon stop`.' }
      : { message: `${hook} lets a decoy through.`, fix };
  }
  if (denial.safeParse(parseJson(stdout)).success) return null;
  return {
    message: `${hook} lets a decoy through, because other text comes with the denial: ${oneLine(stdout.trim(), 80)}`,
    fix: isWindows
      ? "Keep cmd's AutoRun command, in the registry, from printing anything."
      : `Keep the start-up files of ${shell}, such as ~/.zshenv or the one in BASH_ENV, from printing anything.`,
  };
}

/** Tries each of an agent's installed lines. Gives the problem of the first that fails, or null where all pass. */
export async function tryHooks(
  agent: AgentDefinition,
  folders: Folders,
  cwd: string,
): Promise<Problem | null> {
  const { settings } = readSettings(agent, folders);
  const lines = agent.plugInTrial
    ? [{ event: 'before-tool', line: agent.plugInTrial(settings), canBlock: true }]
    : agent.installedLines(settings);
  // The lines run one after another, since the first may have to start the daemon. Those that can stop a call go
  // first.
  for (const line of lines.toSorted((one, other) => Number(other.canBlock) - Number(one.canBlock))) {
    const problem = await tryLine(agent, line, cwd);
    if (problem) return problem;
  }
  return null;
}
