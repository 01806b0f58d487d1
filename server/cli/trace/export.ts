import { createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import type { Command } from 'commander';
import { exportLines } from '../../trace/export/lines';
import { choice } from '../options';
import { say } from '../output';
import { select, withQueryOptions } from './query';

export function addTraceExportCommand(trace: Command): void {
  withQueryOptions(trace.command('export'))
    .description('write the events as JSON Lines, or a report as one HTML file')
    .addOption(choice('--format <format>', 'by default html for a .html file, else jsonl', ['jsonl', 'html']))
    .option('--json', 'the same as --format jsonl')
    .option('-o, --output <file>', 'write to this file instead of stdout')
    .action(async (_: unknown, command: Command) => {
      const { options, traces } = select<{ format?: string; output?: string }>(command);
      const { output, json, format = !json && /\.html?$/i.test(output ?? '') ? 'html' : 'jsonl' } = options;
      const damaged = new Set<string>();
      // The report's grammars take a moment to load, which no other command should wait for.
      const parts =
        format === 'html'
          ? [(await import('../../trace/export/report')).htmlReport(traces, options)]
          : exportLines(traces, options, (session) => damaged.add(session));
      await pipeline(parts, output ? createWriteStream(output, { mode: 0o600 }) : process.stdout);
      for (const session of damaged)
        say(`Damaged lines of ${session} were left out. \`airlock trace verify\` says where.`);
    });
}
