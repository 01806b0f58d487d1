import { onTestFinished } from 'vitest';
import { Wiring } from '../../server/daemon/wiring';
import { workspaceAt } from '../../server/workspace/workspace';
import { useWorld } from './world';

/** The daemon's parts in this process, whose machine layer is a file of the test's own. `policy` is the user's. */
export function useWiring(policy?) {
  const world = useWorld(policy && { '../state/policy.yaml': JSON.stringify({ version: 1, ...policy }) });
  const wiring = new Wiring(world.folders);
  const { services } = wiring.gate;
  onTestFinished(async () => {
    await services.sessions.close();
    wiring.progress.close();
    await services.traces.close();
    await services.policies.close();
  });
  const workspace = workspaceAt(world.workspace);
  const start = (more = {}) => services.sessions.start({ workspace, agent: 'claude-code', ...more });
  return { world, wiring, services, workspace, start };
}
