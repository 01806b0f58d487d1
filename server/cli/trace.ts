import type { Command } from 'commander';
import type { CallDetails, StoredEvent, TracedCall } from '../protocol/trace';
import { dateAndTime, describeDelegation, refusedFirst } from '../protocol/trace-view/wording';
import { oneLine } from '../support/text';
import { findCalls } from '../trace/find';
import { inBrief } from '../trace/fold';
import { print, printJson, say } from './output';
import { addTraceExportCommand } from './trace-export';
import { select, withQueryOptions } from './trace-query';
import { addTraceStatsCommand } from './trace-stats';
import { addTraceVerifyCommand } from './trace-verify';

const SHOWN_ACCESSES = 10;

function describeCall(call: TracedCall): string {
  const line = ({ outcome, action, target, rule }: TracedCall | TracedCall['accesses'][number]): string =>
    `${outcome.padEnd(8)}  ${action.padEnd(6)}  ${oneLine(target, 120)}${rule ? `  (${oneLine(rule)})` : ''}`;
  const start = `${dateAndTime(call.time)}  ${call.id}  `;
  const accesses = refusedFirst(call.accesses).filter(
    ({ action, target }) => action !== call.action || target !== call.target,
  );
  const below = accesses.slice(0, SHOWN_ACCESSES).map(line);
  if (accesses.length > below.length) below.push(`and ${accesses.length - below.length} more`);
  return [start + line(call), ...below.map((text) => ' '.repeat(start.length) + text)].join('\n');
}

/** Who makes a call, back to the prompt where that is a subagent. */
function describeCaller(call: CallDetails, prompts: Map<string, string>): string {
  const { session, user, agent, task, parent, delegation } = call;
  const prompt = delegation && prompts.get(call.prompt ?? '');
  const origin = delegation ? describeDelegation(delegation) : parent && `child of ${parent}`;
  const parts = [session, user, agent, task, origin, prompt && `for the prompt: ${prompt}`];
  return oneLine(parts.filter(Boolean).join(' · '), 500);
}

function listCalls(_: unknown, command: Command): void {
  const { options, traces } = select(command);
  const prompts = new Map<string, string>();
  const keepPrompt = (event: StoredEvent): void => {
    if (event.type === 'prompt') prompts.set(event.prompt, oneLine(event.text, 120));
  };
  let heading: string | undefined;
  for (const call of findCalls(traces, options, keepPrompt)) {
    if (options.json) printJson({ ...inBrief(call), prompt: call.prompt });
    else {
      const caller = describeCaller(call, prompts);
      if (caller !== heading) print(caller);
      print(describeCall(call));
      heading = caller;
    }
  }
  if (heading === undefined && !options.json) say('No calls were found.');
}

export function addTraceCommand(program: Command): void {
  const trace = withQueryOptions(program.command('trace'))
    .description("list this workspace's calls, oldest first")
    .option('--json', 'print one JSON object per line')
    .action(listCalls);
  for (const add of [addTraceVerifyCommand, addTraceExportCommand, addTraceStatsCommand]) add(trace);
}
