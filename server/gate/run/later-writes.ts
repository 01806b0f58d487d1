// A process can outlive its command, and go on writing. Those writes pass the gate as a call of their own: when the
// last such process has ended and, where they land at once, also before each further command of the session.
import { decisionWithoutRule } from '../../policy/decide';
import { plainVerdict } from '../../policy/verdict';
import type { Collected, LaterWrites } from '../../sandbox/sandbox';
import { logError } from '../../support/log';
import { oneLine } from '../../support/text';
import { notify } from '../changes/in-place/notices';
import type { RunningProcess } from './running-process';

type Writer = Pick<RunningProcess, 'admitted' | 'started' | 'writeLog' | 'examineChanges'>;

async function admitLaterWrites(
  process: Writer,
  written: Collected,
  started: number,
  isLast: boolean,
): Promise<void> {
  const { call: first, text } = process.admitted;
  // Nobody waits for this call, and what the first one's caller was given does not pass on to it.
  const ofNoCaller = { signal: undefined, waiting: undefined, ownFiles: undefined };
  try {
    const landing = await process.examineChanges(
      first.another({ tool: 'background', args: {}, ...ofNoCaller }),
      {
        ...written,
        status: 0,
        text,
        started,
        connections: [],
        log: process.writeLog,
        lingered: true,
        // The person works on while a server runs, and is not asked about that before every command.
        asksOnlyCritical: !isLast,
      },
    );
    if (landing.isEmpty) return;
    const { call } = landing;
    const reason = 'Written after this command had ended, while its processes were running.';
    await call.attempt(plainVerdict('run', text, decisionWithoutRule(call.halt ? 'deny' : 'allow', reason)));
    await landing.admitAll();
    const notes = landing.notes.join('\n');
    await call.record(call.outcome(landing.outcome, notes || undefined));
    // No agent or terminal waits for this call, so nobody else would tell the person.
    if (!written.landed && landing.refused)
      await notify(
        call,
        'unreviewed-writes',
        `A process that an agent left running wrote files. ${notes} See \`airlock review list --kept\`.`,
      );
    const news = `files changed after your earlier command (${oneLine(text, 80)}) had ended. ${notes}`;
    if (notes) call.session.news.add(call.holder, news);
  } finally {
    await written.release();
  }
}

/** Takes what a command's surviving processes write through the gate. It resolves once all of that is through. */
export async function followSurvivors(process: Writer, later: LaterWrites): Promise<void> {
  const { session, id } = process.admitted.call;
  const admissions = new Set<Promise<void>>();
  let since = later.soFar ? Date.now() : process.started;
  function take(written: Collected, isLast: boolean): void {
    const admission = admitLaterWrites(process, written, since, isLast).catch((error: unknown) =>
      logError(error, id),
    );
    since = Date.now();
    admissions.add(admission);
    void admission.then(() => admissions.delete(admission));
  }
  const catchUp = async (): Promise<void> => {
    const written = await later.soFar?.();
    if (written) take(written, false);
  };
  session.beforeCommand.add(catchUp);
  try {
    take(await later.last, true);
  } finally {
    session.beforeCommand.delete(catchUp);
    await Promise.all(admissions);
    process.writeLog?.close();
  }
}
