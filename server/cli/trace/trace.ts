import type { Command } from 'commander';
import { type CallDetails, RESULTS, type StoredEvent } from '../../protocol/trace';
import { oneLine } from '../../support/text';
import { isProblem, resultWords, shownResult, wroteToDraft } from '../../trace-view/account';
import { kindOf } from '../../trace-view/event-kinds';
import { dateAndTime } from '../../trace-view/formats';
import { describeDelegation, describeNotice, refusedFirst } from '../../trace-view/wording';
import { findCalls, inPeriod, narrowsCalls } from '../../trace/find';
import { callOf, type EventOf, withoutDetails } from '../../trace/fold';
import { print, printJson, say } from '../output';
import { addTraceBlameCommand } from './blame';
import { addTraceExportCommand } from './export';
import { select, withQueryOptions } from './query';
import { addTraceStatsCommand } from './stats';
import { addTraceVerifyCommand } from './verify';
import { shownCall } from '../../protocol/words/targets';
import { GIT_BOOKKEEPING_RULE } from '../../policy/routine';

const SHOWN_ACCESSES = 10;
const RESULT_WIDTH = Math.max(...RESULTS.map(({ length }) => length));

function describeCall(workspace: string, call: CallDetails): string {
  const line = (
    word: string,
    { action, target, rule }: { action: string; target: string; rule: string | null },
  ): string =>
    `${word.padEnd(RESULT_WIDTH)}  ${action.padEnd(6)}  ${oneLine(target, 120)}${rule ? `  (${oneLine(rule)})` : ''}`;
  const start = `${dateAndTime(call.time)}  ${call.id}  `;
  const accesses = refusedFirst(call.accesses).filter(
    ({ action, target }) => action !== call.action || target !== call.target,
  );
  // One commit writes a dozen of git's own files, which would crowd out the person's.
  const listed = accesses.filter(
    ({ outcome, rule, target }) =>
      outcome !== 'executed' || rule !== GIT_BOOKKEEPING_RULE || !/(^|\/)\.git\//.test(target),
  );
  const ofGit = accesses.length - listed.length;
  const word = resultWords(shownResult(call));
  const below = listed
    .slice(0, SHOWN_ACCESSES)
    .map((access) => line(call.sentBack && access.effect !== 'deny' ? word : access.outcome, access));
  if (listed.length > below.length) below.push(`and ${listed.length - below.length} more`);
  if (ofGit > 0)
    below.push(
      line('executed', {
        action: 'write',
        target: `${ofGit} of git's own files`,
        rule: GIT_BOOKKEEPING_RULE,
      }),
    );
  if (isProblem(call.result)) below.push(call.explanation);
  // A rule that decided one of its accesses is named on that access's line.
  const { rule } = call.result === 'denied' ? call : call.admission;
  const own = line(word, { ...shownCall(workspace, call), rule });
  const first = start + own + (wroteToDraft(call) ? '  in a draft' : '');
  return [first, ...below.map((text) => ' '.repeat(start.length) + text)].join('\n');
}

/** Describes who made a call. For a subagent, that includes the prompt that led to it. */
function describeCaller(call: CallDetails, prompts: Map<string, string>): string {
  const { session, user, agent, task, parent, delegation } = call;
  const prompt = delegation && prompts.get(call.prompt ?? '');
  const origin = delegation ? describeDelegation(delegation) : parent && `child of ${parent}`;
  const parts = [session, user, agent, task, origin, prompt && `for the prompt: ${prompt}`];
  return oneLine(parts.filter(Boolean).join(' · '), 500);
}

function describeEvent(event: StoredEvent, label: string): string {
  const call = callOf(event);
  const what = [call && `${call}:`, describeNotice(event)].filter(Boolean).join(' ');
  return `${dateAndTime(event.time)}  ${label}  ${oneLine(what, 500)}`;
}

function listCalls(_: unknown, command: Command): void {
  const { options, traces, workspace } = select(command);
  const prompts = new Map<string, string>();
  const undosOf = new Map<string | null, EventOf<'undo'>[]>();
  let unprinted: { time: string; call: string | null; line: string }[] = [];
  const noteOtherEvent = (event: StoredEvent): void => {
    if (event.type === 'prompt') prompts.set(event.prompt, oneLine(event.text, 120));
    if (event.type === 'undo') undosOf.set(event.call, [...(undosOf.get(event.call) ?? []), event]);
    const label = kindOf(event).notice?.terminalLabel?.(event);
    if (label && !options.json && inPeriod(options, event.time))
      unprinted.push({ time: event.time, call: callOf(event), line: describeEvent(event, label) });
  };
  const listed = new Set<string | null>();
  let isEmpty = true;
  const printEvents = (isDue: (time: string) => boolean): void => {
    const due = unprinted.filter(({ time }) => isDue(time)).sort((a, b) => a.time.localeCompare(b.time));
    unprinted = unprinted.filter(({ time }) => !isDue(time));
    for (const event of due.filter(({ call }) => !narrowsCalls(options) || listed.has(call))) {
      print(event.line);
      isEmpty = false;
    }
  };

  let heading: string | undefined;
  for (const call of findCalls(traces, options, noteOtherEvent)) {
    // In JSON every line is a call, so its undos and redos are a field of it.
    const undos = undosOf
      .get(call.id)
      ?.map(({ time, user, redo = false, failed }) => ({ time, user, redo, failed }));
    if (options.json) printJson({ ...withoutDetails(call), prompt: call.prompt, undos });
    else {
      printEvents((time) => time < call.time);
      const caller = describeCaller(call, prompts);
      if (caller !== heading) print(caller);
      print(describeCall(workspace, call));
      heading = caller;
      listed.add(call.id);
      isEmpty = false;
    }
  }
  printEvents(() => true);
  if (isEmpty && !options.json) say('No calls were found.');
}

export function addTraceCommand(program: Command): void {
  const trace = withQueryOptions(program.command('trace'))
    .summary('see what agents did')
    .description(
      'List the calls that agents made in this workspace, oldest first. A call is one read, edit, command or other use of a tool.',
    )
    .option('--json', 'print one JSON object per line')
    .action(listCalls);
  for (const add of [
    addTraceBlameCommand,
    addTraceVerifyCommand,
    addTraceExportCommand,
    addTraceStatsCommand,
  ])
    add(trace);
}
