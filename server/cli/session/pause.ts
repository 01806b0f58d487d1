import { type Command, Option } from 'commander';
import { withDaemon } from '../connect';
import { parseBreak } from '../options';
import { print, printJson } from '../output';

export function addPauseCommand(program: Command): void {
  program
    .command('pause')
    .summary('stop checking agents here for a while')
    .description(
      'Stop checking agents in this workspace for a while. Each falls back on its own prompts, and its calls are still traced.',
    )
    .option('--for <time>', 'how long, such as 15m, up to 24h', parseBreak)
    .addOption(new Option('--end', 'end the pause now').conflicts('for'))
    .option('--json', 'print JSON')
    .action((options: { for?: number; end?: boolean; json?: boolean }, command: Command) => {
      const { for: lasts, json } = options;
      if (lasts === undefined && !options.end) command.error('error: give --for <time>, or --end');
      const folder = process.cwd();
      return withDaemon(async (client) => {
        if (lasts === undefined) {
          const ended = await client.request('pause/end', { folder });
          if (json) printJson({ until: null, ended });
          else print(ended ? 'Airlock judges calls again.' : 'Airlock was not paused here.');
          return;
        }
        const { until } = await client.request('pause/start', { folder, lasts });
        if (json) printJson({ until });
        else
          print(`Paused until ${until}: agents work here unchecked. To end it sooner: airlock pause --end`);
      });
    });
}
