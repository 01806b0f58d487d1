import type { Command } from 'commander';
import { oneLine } from '../support/text';
import { withDaemon } from './connect';
import { print, printJson } from './output';

export function addUndoCommand(program: Command): void {
  program
    .command('undo')
    .argument('[call]', "a call's id, from `airlock trace`")
    .description(
      'take back the last applied change set, or that of the named call; later edits are never destroyed',
    )
    .option('--json', 'print JSON')
    .action((call: string | undefined, { json }: { json?: boolean }) =>
      withDaemon(async (client) => {
        const undone = await client.request('changes/undo', { folder: process.cwd(), call });
        if (json) printJson(undone);
        else
          print(
            [`Undid ${undone.call}:`, ...undone.paths.map((path) => `  ${oneLine(path, 500)}`)].join('\n'),
          );
      }),
    );
}
