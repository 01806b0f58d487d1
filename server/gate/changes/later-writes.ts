// A process can outlive its command, and go on writing. Those writes pass the gate as a call of their own: when the
// last such process has ended and, where they land at once, also before each further command of the session.
import { unruled } from '../../policy/decide';
import { plainVerdict } from '../../policy/verdict';
import type { Collected, LaterWrites } from '../../sandbox/sandbox';
import { oneLine } from '../../support/text';
import type { WriteLog } from '../../workspace/checkpoint/known-writes';
import { Call } from '../call';
import type { Guard } from '../hidden/guard';
import { notify } from './in-place/notices';
import { Landing } from './landing';

export interface Survivors {
  /** The call whose command left them running. */
  call: Call;
  text: string;
  started: number;
  later: LaterWrites;
  guard: Guard;
  /** What others wrote since the command's own changes were found. */
  log: WriteLog | undefined;
}

async function settle(
  survivors: Survivors,
  found: Collected,
  started: number,
  isLast: boolean,
): Promise<void> {
  const { call: first, text, log } = survivors;
  const { services, session, request } = first;
  const { cwd, subagent, askBecause } = request;
  const call = new Call(services, session, { tool: 'background', args: {}, cwd, subagent, askBecause });
  try {
    const finished = { ...found, status: 0, text, started, connections: [], log, lingered: true };
    await survivors.guard.examine(call, found.changes);
    // The person works on while a server runs, and is not asked about that before every command.
    const landing = await Landing.of(call, { ...finished, asksOnlyCritical: !isLast });
    if (landing.isEmpty) return;
    const reason = `Written after the command of ${first.id} had ended, while its processes were running.`;
    await call.attempt(plainVerdict('run', text, unruled(call.halt ? 'deny' : 'allow', reason)));
    await landing.settle();
    const notes = landing.notes.join('\n');
    await call.record(call.outcome(landing.outcome, notes || undefined));
    // No agent or terminal waits for this call, so nobody else would tell the person.
    if (!found.landed && landing.refused)
      await notify(
        call,
        'unreviewed-writes',
        `A process that an agent left running wrote files. ${notes} See \`airlock review list --kept\`.`,
      );
    const news = `files changed after your earlier command (${oneLine(text, 80)}) had ended. ${notes}`;
    if (notes) session.tellLater(call.holder, Promise.resolve(news));
  } finally {
    await found.release();
  }
}

/** Takes what a command's surviving processes write through the gate. It resolves once that is all settled. */
export async function followSurvivors(survivors: Survivors): Promise<void> {
  const { call, later, log } = survivors;
  const settling = new Set<Promise<void>>();
  let since = later.soFar ? Date.now() : survivors.started;
  function take(found: Collected, isLast: boolean): void {
    const work = settle(survivors, found, since, isLast).catch(console.error);
    since = Date.now();
    settling.add(work);
    void work.then(() => settling.delete(work));
  }
  const catchUp = async (): Promise<void> => {
    const found = await later.soFar?.();
    if (found) take(found, false);
  };
  call.session.beforeCommand.add(catchUp);
  try {
    take(await later.last, true);
  } finally {
    call.session.beforeCommand.delete(catchUp);
    await Promise.all(settling);
    log?.close();
  }
}
