import type { Command } from 'commander';
import { promptInOneLine, rewindNotes } from '../../protocol/words/cause-words';
import type { RewindPoint, Rewound } from '../../protocol/changes';
import { count, oneLine } from '../../support/text';
import { dateAndTime } from '../../trace-view/formats';
import { withDaemon } from '../connect';
import { print, printJson, say } from '../output';
import { showingProgress } from '../showing-progress';

interface Options {
  json?: boolean;
  dryRun?: boolean;
}

function printPrompts(points: RewindPoint[], { json }: Options): void {
  for (const point of points.toReversed()) {
    const { time, prompt, agent, files, text } = point;
    const changed = count(files, 'file').padEnd(9);
    if (json) printJson(point);
    else
      print(`${dateAndTime(time)}  ${prompt}  ${oneLine(agent)}  ${changed}  ${promptInOneLine(text, 100)}`);
  }
  if (json) return;
  say(
    points.length > 0
      ? '`airlock rewind PROMPT` goes back to before one of these.'
      : 'No prompts were found.',
  );
}

function printRewound(rewound: Rewound, { json, dryRun }: Options): void {
  const { latest, rewind, ...fields } = rewound;
  if (json) return printJson(dryRun ? fields : { rewind, ...fields });
  const { calls, text, paths } = rewound;
  print(
    `${dryRun ? 'Would rewind' : 'Rewound'} ${count(calls.length, 'call')}, to before: ${promptInOneLine(text, 100)}`,
  );
  for (const path of paths) print(`  ${oneLine(path, 500)}`);
  for (const note of rewindNotes(rewound)) print(note);
  if (!dryRun) say('`airlock undo` brings it all back.');
}

export function addRewindCommand(program: Command): void {
  program
    .command('rewind')
    .summary('take back all that agents changed since a prompt')
    .description(
      'Take back all that agents changed since a prompt, and keep your own edits. With no prompt, list the prompts.',
    )
    .argument('[prompt]', "a prompt's id")
    .option('--dry-run', 'only say what would change')
    .option('--json', 'print JSON')
    .action((prompt: string | undefined, options: Options) =>
      withDaemon(async (client) => {
        const folder = process.cwd();
        if (prompt === undefined)
          return printPrompts(await client.request('changes/prompts', { folder }), options);
        const method = options.dryRun ? 'changes/previewRewind' : 'changes/rewind';
        printRewound(
          await showingProgress(client, folder, client.request(method, { folder, prompt })),
          options,
        );
      }),
    );
}
