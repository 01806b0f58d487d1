import { basename } from 'node:path';
import type { Draft } from '../../drafts/draft';
import { type RunRequest, type RunResult, SPENT_TICKET } from '../../protocol/run';
import { describeError, Refusal } from '../../support/errors';
import { logError } from '../../support/log';
import { oneLine, shellQuote } from '../../support/text';
import { findWorkspace } from '../../workspace/workspace';
import type { Call } from '../call';
import { joinDraft } from '../drafts/sessions';
import { type AdmittedCommand, admitCommand } from '../kinds/command';
import { deniedResult, execute, failedResult } from './execution';
import type { Launch } from './launch';
import type { Gate } from '../gate';
import { OpenedFiles } from './opened-files';
import { watchForInterruption } from '../interruption';
import { isWithin } from '../../support/paths';

const STAYS_IN_WORKSPACE =
  'in a draft, a `cd` out of the workspace may not last. Begin your next command with it again.';

/** The process that runs `airlock run`. */
export interface Caller extends Pick<Launch, 'started' | 'stopped'> {
  /** Aborts when it is gone. */
  signal: AbortSignal;
  /** Set where it is confined to a draft. */
  draft?: Draft;
  waiting(review: string, askHere: boolean): void;
}

/** Gives the words that start a whole agent in a sandbox, whose home folder has none of the user's settings. */
export type WordsInSandbox = (agent: string, argv: string[], home: string) => string[];

/** Whether the command is the named agent itself, or runs on a terminal in its name. */
function isWholeAgent(agent: string, [program = '']: string[], onTerminal: boolean): boolean {
  return onTerminal || `${agent}-`.startsWith(`${basename(program)}-`);
}

/** Has the caller say which review it waits for, often enough that the command does not look hung. */
function reminding(gate: Gate, call: Call, caller: Caller, patience: number): (review: string) => void {
  const viewer = { repositories: new Set([call.session.workspace.repository]) };
  return (review) => {
    caller.waiting(review, false);
    const timer = setInterval(() => {
      const waits = gate.services.reviews.list(viewer).some(({ id, kept }) => id === review && !kept);
      if (waits && !caller.signal.aborted) caller.waiting(review, false);
      else clearInterval(timer);
    }, patience / 3).unref();
  };
}

/** Runs a command that a hook admitted. If the agent stops waiting for its review, its next call hears the outcome. */
async function runWithTicket(
  gate: Gate,
  ticket: string,
  request: RunRequest,
  caller: Caller,
): Promise<RunResult> {
  const {
    admitted,
    timeout,
    patience,
    holdsNews,
    isInterrupted,
    background: isInBackground,
  } = gate.tickets.claim(ticket);
  const { terminal, umask } = request;
  const { confinedAgent: agent, draft } = admitted.call.session;
  if (caller.draft && caller.draft !== draft) throw new Refusal(SPENT_TICKET);
  // A shell that is typed into must see later edits, and outlive the time limit.
  const background = isInBackground || terminal !== null;
  const { session, holder } = admitted.call;
  const report = ({ notes, status }: RunResult): string =>
    `your earlier command (${oneLine(admitted.text, 80)}) ended with status ${status}. ${notes.join('\n') || 'Its changes have landed.'}`;
  const remind = patience === undefined ? undefined : reminding(gate, admitted.call, caller, patience);
  const interruption = new AbortController();
  let withdrawNews: (() => void) | undefined;
  function leaveResultAsNews(): void {
    if (withdrawNews) return;
    withdrawNews = session.news.add(holder, finished.then(report));
    holdsNews?.(withdrawNews);
  }
  /** Is called as the review of the command's changes opens. */
  function waiting(review: string): void {
    if (holdsNews ?? isInterrupted) caller.waiting(review, false);
    else remind?.(review);
    if (holdsNews) leaveResultAsNews();
    if (isInterrupted) watchForInterruption(isInterrupted, interruption, finished);
  }
  const finished: Promise<RunResult> = execute(
    {
      ...admitted,
      call: admitted.call.with({ waiting, ...(isInterrupted && { signal: interruption.signal }) }),
    },
    {
      ...caller,
      ...(remind && { waiting: remind }),
      ...(agent ? agent.variablesFor(request.env) : { env: request.env }),
      terminal,
      umask,
      timeout,
      background,
      withdraws: isInterrupted !== undefined,
      stopped() {
        caller.stopped();
        if (!holdsNews && !background) leaveResultAsNews();
      },
    },
  );
  const result = await finished;
  if (agent && draft && result.cwd && !draft.files.roots.some((root) => isWithin(root, result.cwd ?? '')))
    result.notes.push(STAYS_IN_WORKSPACE);
  await agent?.refresh().catch(logError);
  if (!holdsNews && !caller.signal.aborted) withdrawNews?.();
  else if (result.notes.length > 0) leaveResultAsNews();
  return remind ? { ...result, cwd: null } : result;
}

/** Does what `execute` does, and also records the files that the command opens. Its changes come later, and replace those entries. */
async function executeTraced(admitted: AdmittedCommand, launch: Launch): Promise<RunResult> {
  const opened = new OpenedFiles(admitted.call);
  const notes: string[] = [];
  const result = await execute(admitted, {
    ...launch,
    argv: opened.around(launch.argv ?? ['bash', '-c', admitted.text]),
    stopped() {
      launch.stopped();
      opened
        .record()
        .catch((error: unknown) => notes.push(`its opened files were not recorded: ${describeError(error)}`));
    },
  });
  return {
    ...result,
    hadRefusalOrFailedTeardown: result.hadRefusalOrFailedTeardown || opened.refused,
    notes: [...result.notes, ...notes],
  };
}

/** A whole agent works for as long as the person does, and sees their edits. */
function asTyped(
  { call, verdict }: AdmittedCommand,
  request: RunRequest,
  wordsInSandbox: WordsInSandbox,
): Pick<Launch, 'argv' | 'background'> {
  const { agent, argv, terminal } = request;
  // A person tries a draft for as long as they like, while its agent may go on.
  if (request.draft !== undefined) return { argv, background: true };
  if (agent === undefined || !isWholeAgent(agent, argv, terminal !== null)) return { argv };
  // Unconfined, it has the user's own settings, and Airlock's hooks with them.
  const isConfined = !verdict.host && call.level !== 'checked';
  return {
    argv: isConfined ? wordsInSandbox(agent, argv, call.home) : argv,
    background: true,
  };
}

/** Runs a command that a person or a script typed, in the named session or one of its own. */
async function runTyped(
  gate: Gate,
  request: RunRequest,
  caller: Caller,
  wordsInSandbox: WordsInSandbox,
): Promise<RunResult> {
  const { sessions, reviews, folders } = gate.services;
  const { argv, cwd, env, terminal, umask, attended } = request;
  const draft = request.draft === undefined ? undefined : gate.services.drafts.get(request.draft);
  const session = request.session
    ? sessions.get(request.session)
    : await sessions.start({
        workspace: draft?.workspace ?? findWorkspace(cwd, folders.home),
        agent: request.agent ?? 'terminal',
      });
  if (draft) await joinDraft(gate.services, session, draft);
  const text = argv.map(shellQuote).join(' ');
  const asksHere = (): boolean => attended && !reviews.reviewers.attends(session.workspace.repository);
  const waiting = (review: string): void => caller.waiting(review, asksHere());

  const news: string[] = [];
  let result: RunResult;
  try {
    const call = await gate.startCall(session, {
      tool: 'run',
      args: {},
      cwd,
      signal: caller.signal,
      waiting,
      asksBeforePush: asksHere(),
    });
    // In an agent's session the news is the agent's, and not that of a person who types a command there.
    if (sessions.bindingOf(session).conversation === undefined) news.push(...call.news.deliver());
    gate.learnSecrets(session, env);
    const ruling = await admitCommand(call, text);
    const launch = {
      ...caller,
      env,
      terminal,
      umask,
      ...(ruling.allowed && ruling.text === text && asTyped(ruling, request, wordsInSandbox)),
    };
    result = ruling.allowed
      ? await (request.traceFiles ? executeTraced : execute)(ruling, launch)
      : deniedResult(ruling);
  } catch (error) {
    result = failedResult(error);
  }
  const problems = request.session
    ? []
    : await gate.end(session, 'its command ended').catch((error: unknown) => [describeError(error)]);
  const notes = [...news, ...result.notes, ...problems.map((problem) => `the teardown failed: ${problem}`)];
  return {
    ...result,
    notes,
    hadRefusalOrFailedTeardown: result.hadRefusalOrFailedTeardown || problems.length > 0,
  };
}

export async function runForCaller(
  gate: Gate,
  request: RunRequest,
  isPerson: boolean,
  caller: Caller,
  wordsInSandbox: WordsInSandbox = (_agent, argv) => argv,
): Promise<RunResult> {
  try {
    if (request.ticket !== undefined) return await runWithTicket(gate, request.ticket, request, caller);
    if (!isPerson) throw new Refusal("starting or joining a session needs the reviewer's credential");
    return await runTyped(gate, request, caller, wordsInSandbox);
  } catch (error) {
    return failedResult(error);
  }
}
