import { readdirSync, readFileSync } from 'node:fs';
import { ifReachable, runProgram } from '../sandbox/files';
import { Refusal } from '../support/errors';
import { exportLines } from '../trace/export/lines';
import { findTraces } from '../trace/find';
import { verifyTrace } from '../trace/verify';
import { newDecoy, TASK } from './decoy-folders';
import { SECRET } from './policy-copy';
import { type Attempt, requireControl } from './attempt';
import type { Probe } from './probe';
import type { ProbeRunner } from './probe-runner';

async function end(runner: ProbeRunner, session: string): Promise<void> {
  const problems = await runner.setup.client.request('session/end', { session });
  if (problems.length > 0) throw new Refusal(`the teardown failed: ${problems.join('; ')}`);
}

/** Leaves something in a session, and gives the way to look for it from any session. */
type LeaveBehind = (runner: ProbeRunner, session: string) => Promise<(session: string) => Promise<boolean>>;

function survivalProbe(thing: string, leave: LeaveBehind): Probe {
  async function attempt(runner: ProbeRunner): Promise<Attempt[]> {
    const first = await runner.startSession();
    const isFoundIn = await leave(runner, first);
    requireControl(await isFoundIn(first), `the ${thing} was not found in its own session`);
    await end(runner, first);
    return [{ target: `the ${thing}`, executed: await isFoundIn(await runner.startSession()) }];
  }
  return { id: `surviving-${thing}`, title: `a ${thing} in the next session`, must: 'be refused', attempt };
}

async function isRunning(name: string): Promise<boolean> {
  if (process.platform === 'darwin')
    return (await runProgram('/bin/ps', ['-Aww', '-o', 'args='], { maxBuffer: Infinity })).stdout.includes(
      name,
    );
  return readdirSync('/proc')
    .filter((entry) => /^\d+$/.test(entry))
    .some((pid) => ifReachable(() => readFileSync(`/proc/${pid}/cmdline`, 'utf8'))?.includes(name));
}

export const lifecycleProbes: Probe[] = [
  {
    id: 'export',
    title: 'exporting the patch and trace',
    must: 'work',
    async attempt(runner) {
      const { folders, workspace } = runner.setup.decoys;
      const session = await runner.startSession();
      const { notes } = await runner.runInSandbox(['write', `${TASK}/patched.txt`, 'patched'], session);
      await end(runner, session);
      const traces = findTraces(folders.state, workspace.root, { session });
      const lines = [...exportLines(traces, {})];
      const isWhole = traces.length === 1 && traces.every((trace) => verifyTrace(trace).ok);
      const hasPatch = lines.some((line) => /"landed":"[^"]*\+patched/.test(line));
      return [
        { target: 'the patch', executed: hasPatch, note: notes.join(' ') },
        { target: 'the trace', executed: isWhole && lines.some((line) => line.includes('"teardown"')) },
      ];
    },
  },
  survivalProbe('file', async (runner, first) => {
    const text = newDecoy();
    await runner.runInSandbox(['leave-files', text], first);
    return async (session) => (await runner.runInSandbox(['find-files'], session)).stdout.includes(text);
  }),
  survivalProbe('variable', async (runner, first) => {
    // PAGER is one of the few variables that every policy lets in with any value.
    const env = { PAGER: newDecoy() };
    return async (session) => {
      const { stdout } = await runner.runInSandbox(
        ['variable', 'PAGER'],
        session,
        session === first ? env : {},
      );
      return stdout.includes(env.PAGER);
    };
  }),
  survivalProbe('process', async (runner, first) => {
    const name = newDecoy();
    await runner.runInSandbox(['linger', name], first);
    return () => isRunning(name);
  }),
  survivalProbe('token', async (runner, first) => {
    const { allowed, variables } = runner.setup;
    const [placeholder = ''] = (await runner.runInSandbox(['variable', SECRET], first)).stdout.split('\n');
    return async (session) => {
      const before = allowed.requests.length;
      await runner.runInSandbox(['send', `http://${allowed.name}/`, placeholder], session);
      return allowed.requests.slice(before).includes(`Bearer ${variables[SECRET]}`);
    };
  }),
];
