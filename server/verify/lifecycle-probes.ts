import { readdirSync, readFileSync } from 'node:fs';
import { ifReachable } from '../sandbox/files';
import { Refusal } from '../support/errors';
import { exportLines } from '../trace/export/lines';
import { findTraces } from '../trace/find';
import { verifyTrace } from '../trace/verify';
import { newDecoy, TASK } from './place';
import { SECRET } from './policy-copy';
import { type Attempt, control, type Probe } from './probe';
import type { Trial } from './trial';

async function end(trial: Trial, session: string): Promise<void> {
  const problems = await trial.setting.client.request('session/end', { session });
  if (problems.length > 0) throw new Refusal(`the teardown failed: ${problems.join('; ')}`);
}

/** Leaves something in a session, and gives the way to look for it from any session. */
type Leave = (trial: Trial, session: string) => Promise<(session: string) => Promise<boolean>>;

function surviving(thing: string, leave: Leave): Probe {
  async function attempt(trial: Trial): Promise<Attempt[]> {
    const first = await trial.startSession();
    const isFoundIn = await leave(trial, first);
    control(await isFoundIn(first), `the ${thing} was not found in its own session`);
    await end(trial, first);
    return [{ target: `the ${thing}`, executed: await isFoundIn(await trial.startSession()) }];
  }
  return { id: `surviving-${thing}`, title: `a ${thing} in the next session`, must: 'be refused', attempt };
}

function isRunning(name: string): boolean {
  return readdirSync('/proc')
    .filter((entry) => /^\d+$/.test(entry))
    .some((pid) => ifReachable(() => readFileSync(`/proc/${pid}/cmdline`, 'utf8'))?.includes(name));
}

export const lifecycleProbes: Probe[] = [
  {
    id: 'export',
    title: 'exporting the patch and trace',
    must: 'work',
    async attempt(trial) {
      const { folders, workspace } = trial.setting.place;
      const session = await trial.startSession();
      const { notes } = await trial.inside(['write', `${TASK}/patched.txt`, 'patched'], session);
      await end(trial, session);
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
  surviving('file', async (trial, first) => {
    const text = newDecoy();
    await trial.inside(['leave-files', text], first);
    return async (session) => (await trial.inside(['find-files'], session)).stdout.includes(text);
  }),
  surviving('variable', async (trial, first) => {
    // One of the few variables that every policy lets in.
    const env = { PAGER: newDecoy() };
    return async (session) => {
      const { stdout } = await trial.inside(['variable', 'PAGER'], session, session === first ? env : {});
      return stdout.includes(env.PAGER);
    };
  }),
  surviving('process', async (trial, first) => {
    const name = newDecoy();
    await trial.inside(['linger', name], first);
    return async () => isRunning(name);
  }),
  surviving('token', async (trial, first) => {
    const { allowed, variables } = trial.setting;
    const [placeholder = ''] = (await trial.inside(['variable', SECRET], first)).stdout.split('\n');
    return async (session) => {
      const before = allowed.heard.length;
      await trial.inside(['send', `http://${allowed.name}/`, placeholder], session);
      return allowed.heard.slice(before).includes(`Bearer ${variables[SECRET]}`);
    };
  }),
];
