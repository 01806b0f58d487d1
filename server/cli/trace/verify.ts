import type { Command } from 'commander';
import { count } from '../../support/text';
import { verifyTrace } from '../../trace/verify';
import { EXIT, print, printJson, say } from '../output';
import { select, withSessionOptions } from './query';

export function addTraceVerifyCommand(trace: Command): void {
  withSessionOptions(trace.command('verify'))
    .description('check that no recorded event was changed or lost; exits 1 if any was')
    .option('--json', 'print one JSON object per session')
    .action((_: unknown, command: Command) => {
      const { options, traces } = select(command);
      if (traces.length === 0) say('No traces were found.');
      const chosen = new Set(traces.map(({ folder }) => folder));
      // A trace names its task in its first event, so one that is broken there may be this task's.
      for (const found of select(command, { task: undefined }).traces) {
        const verdict = verifyTrace(found);
        if (!chosen.has(found.folder) && (verdict.problem?.line ?? Infinity) > 2) continue;
        const { session, file, events, hash, problem } = verdict;
        if (problem) process.exitCode = EXIT.finding;
        if (options.json) printJson(verdict);
        else if (problem) print(`broken  ${session}  ${file}:${problem.line}: ${problem.message}`);
        else print(`whole   ${session}  ${count(events, 'event')}${hash ? `, ending in ${hash}` : ''}`);
      }
    });
}
