// Joins the trace, which knows the prompts, to the history, which knows what has landed since each.
import type { Cause, RewindPoint, Rewound, SentPrompt } from '../../protocol/changes';
import type { CallDetails } from '../../protocol/trace';
import { Refusal } from '../../support/errors';
import { yieldToEventLoop } from '../../support/event-loop';
import { oneLine } from '../../support/text';
import { findCause, findDrafters, findPrompt, lastPrompts } from '../../trace/causes';
import { findCalls, findTraces } from '../../trace/find';
import { type Announce, announceAndRun } from '../../workspace/history/announce';
import { inEffect } from '../../workspace/history/landings';
import { planRewind, type RewindPlan } from '../../workspace/rewind/rewind';
import type { Workspace } from '../../workspace/workspace';
import type { Services } from '../services';

/** This many prompts are listed. An older one can still be named by its id. */
const MOST_PROMPTS = 100;

/** A draft can outlast a session, and be reviewed when its agent has gone, so its review may know of no prompt. */
function withDrafters(
  traces: Services['traces'],
  root: string,
  landing: CallDetails,
  path: string,
  cause: Cause,
): Cause {
  const { tool, target: draft, conversation, time } = landing;
  if (tool !== 'draft') return cause;
  const drafters = traces
    .sessions(root)
    .filter((one) => one.conversation === conversation)
    .flatMap(({ session }) => traces.read(root, session, (index) => findDrafters(index, draft, path, time)))
    .sort((a, b) => a.time.localeCompare(b.time));
  const { prompt, promptText } = (cause.prompt === null && drafters.at(-1)) || cause;
  return { ...cause, prompt, promptText, drafters };
}

/** Gives null where the call's trace has expired. */
export function causeOf(
  { traces, repositoryGrants }: Services,
  workspace: Workspace,
  { session, call, path }: Record<'session' | 'call' | 'path', string>,
): Cause | null {
  const granterOf = (grant: string): string | undefined =>
    repositoryGrants.usable(workspace).find(({ id }) => id === grant)?.approver;
  try {
    const cause = traces.read(workspace.root, session, (index) => findCause(index, call, path, granterOf));
    return (
      cause && withDrafters(traces, workspace.root, traces.call(workspace.root, session, call), path, cause)
    );
  } catch (error) {
    if (error instanceof Refusal) return null;
    throw error;
  }
}

/** Lists the workspace's prompts, the latest first, each with how many files its turn has changed. */
export async function listPrompts({ traces, history }: Services, root: string): Promise<RewindPoint[]> {
  const landings = inEffect(history.landings.of(root)).filter(
    ({ undoes, doubt }) => !undoes && doubt !== 'unclaimed',
  );
  const points: RewindPoint[] = [];
  for (const { session, updated } of traces.sessions(root)) {
    if (updated < (points[MOST_PROMPTS - 1]?.time ?? '')) break;
    await yieldToEventLoop();
    const own = landings.filter((landed) => landed.session === session);
    let until = Infinity;
    for (const prompt of traces.read(root, session, (index) => lastPrompts(index, MOST_PROMPTS))) {
      const from = Date.parse(prompt.time);
      const changes = own
        .filter(({ time }) => time > from && time <= until)
        .flatMap((landed) => landed.changes);
      const files = changes.filter(({ before, after }) => (after ?? before)?.type !== 'folder');
      points.push({ ...prompt, files: new Set(files.map(({ path }) => path)).size });
      until = from;
    }
    points.sort((a, b) => b.time.localeCompare(a.time));
  }
  return points.slice(0, MOST_PROMPTS);
}

function promptNamed({ traces }: Services, root: string, id: string): SentPrompt {
  for (const { session } of traces.sessions(root)) {
    const found = traces.read(root, session, (index) => findPrompt(index, id));
    if (found) return found;
  }
  throw new Refusal(`this workspace has no prompt ${oneLine(id)}; \`airlock rewind\` lists its prompts`);
}

function changedFiles({ accesses, diffs }: CallDetails): boolean {
  // An edit that wrote what the file held already has left nothing to undo.
  const changedNothing = diffs.length > 0 && diffs.every(({ landed = '' }) => !landed.includes('\n@@'));
  return accesses.some(
    ({ kind, outcome }) =>
      kind && /executed|modified/.test(outcome) && !(kind === 'modify' && changedNothing),
  );
}

/** Counts the calls since `time` whose undo data has gone. The oldest goes first, so they precede all that is left. */
function countForgotten({ folders, history }: Services, root: string, time: number): number {
  const landings = history.landings.of(root);
  const query = { since: time, until: landings[0]?.time ?? Date.now() };
  if (query.until <= time) return 0;
  const stored = new Set(landings.map(({ call }) => call));
  const calls = [...findCalls(findTraces(folders.state, root, query), query)];
  return calls.filter((call) => !stored.has(call.id) && !call.undone && changedFiles(call)).length;
}

async function plan(services: Services, root: string, id: string): Promise<[RewindPlan, Rewound]> {
  const { prompt, text, time, session } = promptNamed(services, root, id.trim().toLowerCase());
  const planned = await planRewind(services.history.landings, {
    workspace: root,
    session,
    time: Date.parse(time),
  });
  const forgotten = countForgotten(services, root, Date.parse(time));
  if (planned.changes.length > 0) return [planned, { prompt, text, time, ...planned.summary, forgotten }];
  const why =
    forgotten > 0
      ? 'the undo data of the calls since that prompt has expired'
      : planned.summary.left.length > 0
        ? 'all that agents have changed since that prompt was changed again by somebody else'
        : "no agent's change since that prompt is left";
  throw new Refusal(`there is nothing to rewind: ${why}`);
}

export async function previewRewind(services: Services, root: string, prompt: string): Promise<Rewound> {
  return (await plan(services, root, prompt))[1];
}

/** An agent remembers the files as it left them, so each one that is at work here hears that they have changed. */
export function tellOfRewind({ sessions }: Services, root: string, what: string): void {
  for (const session of sessions.all.filter(({ workspace }) => workspace.root === root))
    session.news.add(null, `the user ${what}. Read files again before you rely on them.`);
}

/** `latest` is from a preview. If more has landed since, the person has not seen all that would go. */
export async function rewind(
  services: Services,
  root: string,
  { prompt, latest }: { prompt: string; latest?: string },
  announce: Announce,
): Promise<Rewound> {
  const [{ changes, origin, options, announcements }, summary] = await plan(services, root, prompt);
  if (latest !== undefined && latest !== summary.latest)
    throw new Refusal('more changes have landed meanwhile, so nothing was rewound. Look again');
  await announceAndRun(announce, announcements, changes, () =>
    services.history.land(changes, origin, options),
  );
  tellOfRewind(
    services,
    root,
    `has rewound the workspace to before their prompt of ${summary.time}, which took back what agents changed since`,
  );
  return summary;
}
