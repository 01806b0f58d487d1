import type { Command } from 'commander';
import { RESULTS } from '../../protocol/trace';
import { resultWords } from '../../trace-view/account';
import { dateAndTime, duration } from '../../trace-view/formats';
import { count, oneLine } from '../../support/text';
import { Outbox } from '../../trace/export/outbox';
import { inPeriod } from '../../trace/find';
import { gatherStats, type TraceStats } from '../../trace/stats';
import { print, printJson, say } from '../output';
import { select, withQueryOptions } from './query';

const list = (counts: Record<string, number>): string =>
  Object.entries(counts)
    .map(([name, amount]) => `${name} ${amount}`)
    .join(', ');

function describeStats(stats: TraceStats): Record<string, string> {
  const { total, median, longest } = stats.waited;
  const results = RESULTS.filter((result) => stats.results[result] > 0);
  return {
    Calls: `${stats.calls} in ${count(stats.sessions, 'session')}`,
    Results: list(Object.fromEntries(results.map((result) => [resultWords(result), stats.results[result]]))),
    'Denials by rule': list(stats.denials),
    Reviews: list(stats.reviews),
    'Approval rate': stats.approvalRate === null ? '' : `${Math.round(stats.approvalRate * 100)}%`,
    'Waiting time':
      total > 0 ? `${duration(total)}; median ${duration(median)}, longest ${duration(longest)}` : '',
    'New hosts': stats.newHosts.join(', '),
    'Failed teardowns': String(stats.failedTeardowns),
    Alerts: list(stats.alerts),
  };
}

export function addTraceStatsCommand(trace: Command): void {
  withQueryOptions(trace.command('stats'))
    .description('total the results, denials, approvals, waiting time and new hosts')
    .option('--json', 'print one JSON object')
    .action((_: unknown, command: Command) => {
      const { options, traces, state } = select(command);
      const stats = gatherStats(traces, options);
      if (options.json) printJson(stats);
      else {
        for (const [name, value] of Object.entries(describeStats(stats))) {
          print(`${name.padEnd(18)}${oneLine(value, 2000) || 'none'}`);
        }
      }
      const outbox = new Outbox(state);
      const loss = outbox.lastLoss();
      if (loss && inPeriod(options, loss.time)) say(`OTLP, ${dateAndTime(loss.time)}: ${loss.message}`);
      const stuck = outbox.list().filter(({ error }) => error);
      if (stuck[0])
        say(`Spans of ${count(stuck.length, 'session')} wait for the OTLP collector: ${stuck[0].error}`);
    });
}
