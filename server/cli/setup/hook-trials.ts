import { DaemonClient } from '../../client/daemon-client';
import { dialDaemon } from '../../client/start-daemon';
import type { AgentStatus, Problem } from '../../protocol/status';
import { agentNamed } from '../../setup/agents';
import { tryHooks } from '../../setup/hook-trial';
import type { Folders } from '../../support/folders';

/** Stops a daemon that was started only for the trials, because it would keep this command's environment. */
async function dismissDaemon(state: string): Promise<void> {
  const client = await DaemonClient.connectIfRunning(state).catch(() => null);
  if (!client) return;
  const { leaves } = await client.request('daemon/dismiss', {}).catch(() => ({ leaves: false }));
  if (leaves) await client.closed;
  else client.close();
}

/** Tries the hooks of the agents that have any. Returns the failures, by the agent's name. */
export async function failedTrials(
  agents: AgentStatus[],
  folders: Folders,
  cwd: string,
): Promise<Map<string, Problem>> {
  const failures = new Map<string, Problem>();
  const connected = agents.filter(({ state }) => state !== 'not set up');
  if (connected.length === 0) return failures;
  const running = await dialDaemon(folders.state).catch(() => null);
  running?.destroy();
  // Connecting makes the daemon of an earlier version give way. One that does not answer fails the trials below.
  if (running) (await DaemonClient.connect(folders.state).catch(() => null))?.close();
  for (const { name } of connected) {
    const problem = await tryHooks(agentNamed(name), folders, cwd);
    if (problem) failures.set(name, problem);
  }
  if (!running) await dismissDaemon(folders.state);
  return failures;
}
