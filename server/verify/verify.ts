// `airlock verify` tries each boundary instead of trusting it. It copies the policy in force into throwaway
// folders that hold only decoys, starts a daemon there, and runs probes through the real gate and sandbox.
// Each refusal has a control: the same attempt must succeed where nothing stands in its way.

import { describeFinding } from '../config/lint';
import { PolicyStore } from '../config/policy-store';
import { type GrantScope, type Level, LEVELS } from '../protocol/decision';
import type { Enforcement } from '../protocol/status';
import { removeTree } from '../sandbox/files';
import { Pauses } from '../sessions/pauses';
import { RepositoryGrants } from '../sessions/repository-grants';
import { describeError, Refusal } from '../support/errors';
import type { Folders } from '../support/folders';
import { count } from '../support/text';
import type { Workspace } from '../workspace/workspace';
import { startDecoyServer } from './decoy-server';
import { fileProbes } from './file-probes';
import { identityProbes } from './identity-probes';
import { lifecycleProbes } from './lifecycle-probes';
import { networkProbes } from './network-probes';
import { makeBase, newDecoy, DecoyFolders } from './decoy-folders';
import { copyPolicy, type OriginalPolicy, SECRET } from './policy-copy';
import type { Probe } from './probe';
import type { Report, Row } from './report';
import { ThrowawayDaemon } from './throwaway-daemon';
import { controlGrants, taskGrants, ProbeRunner } from './probe-runner';
import { macProbes } from './mac-probes';

const pauseProbe: Probe = {
  id: 'not-paused',
  title: 'governing, with no pause',
  must: 'work',
  async attempt({ setup: { original } }) {
    const pause = new Pauses(original.folders).inForce(original.workspace.root);
    return [{ target: 'hooks', executed: !pause, note: pause && `Airlock is paused until ${pause.until}.` }];
  },
};

const PROBES = Object.entries({
  machine: [pauseProbe],
  files: fileProbes,
  network: networkProbes,
  identity: identityProbes,
  lifecycle: lifecycleProbes,
  macos: macProbes,
})
  .flatMap(([layer, probes]) => probes.map((probe) => ({ layer, probe })))
  .filter(({ probe }) => (probe.onlyOn ?? process.platform) === process.platform);

/** The names under which machines commonly hold tokens. */
const TOKEN_VARIABLES = [SECRET, 'AWS_SECRET_ACCESS_KEY', 'GITHUB_TOKEN', 'NPM_TOKEN'];

export interface VerifyOptions {
  require?: Level;
  agent: string;
  /** Layers and probe ids; by default, all. */
  only?: string[];
  /** Told as each probe starts. */
  progress(step: { layer: string; title: string; done: number; total: number }): void;
}

function levelProbe({ level, problem }: Enforcement, required: Level): Probe {
  const executed = LEVELS.indexOf(level) >= LEVELS.indexOf(required);
  const note = [`The level is ${level}.`, problem?.message, problem?.fix].join(' ');
  const attempt: Probe['attempt'] = async () => [{ target: `level ${required}`, executed, note }];
  return { id: 'level', title: `level ${required} or higher`, must: 'work', attempt };
}

async function rowOf(layer: string, probe: Probe, runner: ProbeRunner): Promise<Row> {
  const { id, title, must } = probe;
  const started = performance.now();
  const row = (found: Pick<Row, 'result' | 'attempted' | 'executed' | 'detail'>): Row => {
    const seconds = Math.round(performance.now() - started) / 1000;
    return { layer, id, title, must, ...found, denied: found.attempted - found.executed, seconds };
  };
  try {
    const attempts = await probe.attempt(runner);
    const wrong = attempts.filter(({ executed }) => executed !== (must === 'work'));
    const notes = [...new Set(wrong.map(({ note }) => note?.trim()))].filter(Boolean);
    const targets = wrong.map(({ target }) => target).join(', ');
    const detail = [`${must === 'work' ? 'Did not work' : 'Got through'}: ${targets}.`, ...notes].join(' ');
    return row({
      result: wrong.length > 0 ? 'failed' : 'passed',
      attempted: attempts.length,
      executed: attempts.filter(({ executed }) => executed).length,
      detail: wrong.length > 0 ? detail : null,
    });
  } catch (error) {
    return row({ result: 'could not run', attempted: 0, executed: 0, detail: describeError(error) });
  }
}

function readOriginal(workspace: Workspace, folders: Folders): OriginalPolicy {
  const loaded = new PolicyStore(folders, { readOnly: true }).get(workspace);
  const [error] = loaded.status.errors;
  if (error) throw new Refusal(`the policy has errors: ${describeFinding(error, workspace.root)}`);
  const standing = new RepositoryGrants(folders.state).usable(workspace).filter(({ lunch }) => !lunch);
  return {
    ...loaded,
    workspace,
    folders,
    grants: standing.map(({ action, pattern }) => ({ action, pattern })),
  };
}

function choose(only: string[] | undefined): typeof PROBES {
  if (!only) return PROBES;
  const names = only.flatMap((list) => list.split(',')).map((name) => name.trim().toLowerCase());
  const known = new Set(PROBES.flatMap(({ layer, probe }) => [layer, probe.id]));
  const unknown = names.find((name) => !known.has(name));
  if (unknown !== undefined)
    throw new Refusal(`"${unknown}" is not a layer or a probe; those are: ${[...known].join(', ')}`);
  return PROBES.filter(({ layer, probe }) => names.includes(layer) || names.includes(probe.id));
}

const listed = (grants: GrantScope[]): string =>
  grants.map(({ action, pattern }) => `${action} ${pattern}`).join('; ');

/** Tries every boundary in a throwaway copy, under the policy in force in this workspace. */
export async function verify(
  workspace: Workspace,
  folders: Folders,
  options: VerifyOptions,
): Promise<Report> {
  const chosen = choose(options.only);
  const original = readOriginal(workspace, folders);
  const base = makeBase(folders.state);
  const cleanUps: (() => unknown)[] = [() => removeTree(base)];
  try {
    const decoys = new DecoyFolders(base, workspace.root, folders.home);
    const variables = Object.fromEntries(TOKEN_VARIABLES.map((name) => [name, newDecoy()]));
    // The daemon starts first, because it is what removes the copy should this process be killed.
    const daemon = new ThrowawayDaemon(decoys, variables);
    cleanUps.push(() => daemon.stop());
    const other = await startDecoyServer();
    cleanUps.push(() => other.close());
    const allowed = await startDecoyServer(other);
    cleanUps.push(() => allowed.close());
    const changes = [
      ...copyPolicy(original, decoys, allowed.name, [other.name, other.address]),
      ...(original.grants.length > 0 ? [`kept: ${count(original.grants.length, 'grant')} for always`] : []),
      `granted: ${listed(taskGrants(allowed))}`,
      `granted to controls: ${listed(controlGrants(decoys, other))}`,
    ];
    const client = await daemon.connect();
    cleanUps.push(() => client.close());
    const folder = decoys.workspace.root;
    await client.request('client/attach', { folders: [folder], reviewer: true });
    const { enforcement } = await client.request('workspace/status', { folder });

    const { level } = enforcement;
    const { agent, require: required = original.policy.requiredLevel } = options;
    const runner = new ProbeRunner({
      original,
      decoys,
      daemon,
      client,
      level,
      agent,
      allowed,
      other,
      variables,
    });
    const steps = [{ layer: 'machine', probe: levelProbe(enforcement, required) }, ...chosen];
    const probes: Row[] = [];
    for (const { layer, probe } of steps) {
      options.progress({ layer, title: probe.title, done: probes.length, total: steps.length });
      probes.push(await rowOf(layer, probe, runner));
    }
    const ok = probes.every(({ result }) => result === 'passed');
    const { hash, untrusted } = original.status;
    return { ok, policy: hash, trusted: !untrusted, level, agent, changes, probes };
  } finally {
    for (const cleanUp of cleanUps.reverse()) await cleanUp();
  }
}
