import type { Command } from 'commander';
import { count } from '../support/text';
import { verifyTrace } from '../trace/verify';
import { EXIT, print, printJson, say } from './output';
import { select, withSessionOptions } from './trace-query';

export function addTraceVerifyCommand(trace: Command): void {
  withSessionOptions(trace.command('verify'))
    .description('find changed, removed, reordered and cut-off events')
    .option('--json', 'print one JSON object per session')
    .action((_: unknown, command: Command) => {
      const { options, traces } = select(command);
      if (traces.length === 0) say('No traces were found.');
      for (const found of traces) {
        const verdict = verifyTrace(found);
        const { session, file, events, hash, problem } = verdict;
        if (problem) process.exitCode = EXIT.finding;
        if (options.json) printJson(verdict);
        else if (problem) print(`broken  ${session}  ${file}:${problem.line}: ${problem.message}`);
        else print(`whole   ${session}  ${count(events, 'event')}${hash ? `, ending in ${hash}` : ''}`);
      }
    });
}
