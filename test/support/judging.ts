import { onTestFinished } from 'vitest';
import { PolicyStore } from '../../server/config/policy-store';
import { askerWithoutSession, Judge } from '../../server/judge/judge';
import { errorsOf, loadLayer } from '../../server/policy/reading/layer';
import { compilePolicy } from '../../server/policy/policy';
import { workspaceAt } from '../../server/workspace/workspace';
import { useWorld } from './world';

export const POLICY_FILE = '.airlock/policy.yaml';
export const policyText = (policy) => JSON.stringify({ version: 1, ...policy });
export const recommended = { extends: 'airlock:recommended' };

/** Rules from `[effect, action, patterns, more]`, named r0, r1 and so on. */
export const rules = (...rows) =>
  rows.map(([effect, action, patterns, more], index) => ({
    name: `r${index}`,
    effect,
    [action]: patterns,
    ...more,
  }));

function judgeOf(policy, workspace, folders, asker = {}) {
  const judge = new Judge({
    policy,
    workspace,
    folders,
    asker: askerWithoutSession({ level: 'staged', ...asker }),
  });
  const verdict = (action, target, more?) => judge.access({ action, target, cwd: workspace.root, ...more });
  return Object.assign(judge, {
    verdict,
    effect: (action, target, more?) => verdict(action, target, more).effect,
  });
}

/** A judge for layers given as objects, in a workspace that exists on no disk. */
export function imagine(layers, asker?, site?) {
  const place = { root: '/imagined/work', gitFolder: null, home: '/imagined/home', ...site };
  const loaded = Object.entries(layers).map(([name, policy]) => {
    const layer = loadLayer(`/imagined/${name}.yaml`, 'user', place.root, () => policyText(policy));
    if (errorsOf(layer).length > 0) throw new Error(JSON.stringify(errorsOf(layer)));
    return [name, layer];
  });
  const policy = compilePolicy(Object.fromEntries(loaded), {
    ownFolders: ['/imagined/home/state'],
    controlPaths: [],
    worktrees: [],
    ignoresCase: { inside: false, outside: false },
    resolve: (path) => path,
    ...place,
  });
  return Object.assign(judgeOf(policy, place, place, asker), { policy });
}

/** A world with a policy store. A `policy` is written to the workspace and trusted. */
export function useGoverned(policy?, files = {}) {
  const world = useWorld(policy ? { [POLICY_FILE]: policyText(policy), ...files } : files);
  const store = new PolicyStore(world.folders);
  onTestFinished(() => store.close());
  const at = (root = world.workspace, from = store) => {
    const workspace = workspaceAt(root);
    const status = () => from.get(workspace).status;
    const judge = (asker?) => judgeOf(from.get(workspace).policy, workspace, world.folders, asker);
    return {
      workspace,
      status,
      judge,
      effect: (action, target, more?) => judge().effect(action, target, more),
      trust: () => from.trust(workspace, status().untrusted.digest),
    };
  };
  if (policy) at().trust();
  return { ...at(), world, store, at, restarted: () => at(undefined, new PolicyStore(world.folders)) };
}
