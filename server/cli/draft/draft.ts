import { spawn } from 'node:child_process';
import { join } from 'node:path';
import type { Command } from 'commander';
import type { DaemonClient } from '../../client/daemon-client';
import type { DraftInfo } from '../../protocol/drafts';
import { filesToRead } from '../../protocol/words/review-display';
import type { FileDiff } from '../../protocol/reviews';
import { Refusal } from '../../support/errors';
import { isWithin } from '../../support/paths';
import { count, oneLine } from '../../support/text';
import { withDaemon } from '../connect';
import { print, printJson, say } from '../output';
import { fileDiff } from '../review/diff-view';
import { describeFile } from '../review/view';
import { exitStatusOf, whileOnTerminal } from '../session/start';

interface Options {
  json?: boolean;
}

function describeDraft({ id, agent, files, running, review, task }: DraftInfo): string {
  const state = review ? `waits in ${review}` : running ? 'working' : 'idle';
  return [id, oneLine(agent), count(files.length, 'file'), state, oneLine(task ?? '', 80)]
    .join('  ')
    .trimEnd();
}

async function findDraft(client: DaemonClient, id: string): Promise<DraftInfo> {
  const draft = (await client.request('draft/list', {})).find((one) => one.id === id.trim().toLowerCase());
  if (!draft) throw new Refusal(`there is no draft ${oneLine(id)}. See \`airlock draft list\`.`);
  return draft;
}

async function show(client: DaemonClient, id: string, { json }: Options): Promise<void> {
  const draft = await findDraft(client, id);
  const diffOf = (path: string): Promise<FileDiff> => client.request('draft/file', { id, path });
  if (json)
    return printJson({ ...draft, diffs: await Promise.all(draft.files.map(({ path }) => diffOf(path))) });
  print(`${describeDraft(draft)}\n  in ${oneLine(draft.workspace)}`);
  for (const file of filesToRead(draft)) {
    const diff = await diffOf(file.path);
    const { before } = file.renamedFrom ? await diffOf(file.renamedFrom) : diff;
    print(`\n${describeFile(file)}`);
    process.stdout.write(fileDiff({ ...diff, before }, process.stdout.isTTY));
  }
}

async function shell(id: string, words: string[]): Promise<void> {
  const { workspace } = await withDaemon((client) => findDraft(client, id));
  const argv = words.length > 0 ? words : ['bash'];
  if (words.length === 0)
    say(`Airlock: this shell sees ${oneLine(id)}, in the sandbox. What you change here goes to the draft.`);
  const cwd = isWithin(workspace, process.cwd()) ? process.cwd() : workspace;
  const args = [join(__dirname, 'airlock.js'), 'run', '--draft', id, '--', ...argv];
  const child = spawn(process.execPath, args, { cwd, stdio: 'inherit' });
  whileOnTerminal((signal) => child.kill(signal));
  process.exitCode = await exitStatusOf(child, 'airlock run');
}

export function addDraftCommand(program: Command): void {
  const draft = program
    .command('draft')
    .enablePositionalOptions()
    .summary('list, try, review, export or discard drafts')
    .description(
      'List, try, review, export or discard drafts. A draft holds the work of an agent that `airlock start` ran, until you review it.',
    );
  const add = (name: string, description: string): Command => draft.command(name).description(description);
  add('list', 'list the drafts, of every workspace')
    .option('--json', 'print JSON')
    .action(({ json }: Options) =>
      withDaemon(async (client) => {
        const drafts = await client.request('draft/list', {});
        if (drafts.length === 0 && !json) say('There are no drafts.');
        for (const one of drafts) {
          if (json) printJson(one);
          else if (isWithin(one.workspace, process.cwd())) print(describeDraft(one));
          else print(`${describeDraft(one)}  (in ${oneLine(one.workspace)})`);
        }
      }),
    );
  add('show <id>', 'show a draft with its diffs so far')
    .option('--json', 'print JSON')
    .action((id: string, options: Options) => withDaemon((client) => show(client, id, options)));
  add('review <id>', "open a draft's review now, and print that review's id")
    .option('--json', 'print JSON')
    .action((id: string, { json }: Options) =>
      withDaemon(async (client) => {
        const review = await client.request('draft/review', { id });
        if (json) printJson({ id: review, draft: id });
        else print(review);
      }),
    );
  add('export <id>', 'print a patch that `git apply` takes').action((id: string) =>
    withDaemon(async (client) => {
      const patch = Buffer.from(await client.request('draft/export', { id }), 'base64');
      // A file's bytes must not steer a terminal, and must reach a file or a pipe as they are.
      if (process.stdout.isTTY) print(patch.toString().trimEnd());
      else process.stdout.write(patch);
    }),
  );
  add('shell <id> [command...]', 'open a sandboxed shell in a draft, or run one command there')
    .passThroughOptions()
    .action((id: string, words: string[]) => shell(id, words[0] === '--' ? words.slice(1) : words));
  add(
    'discard <id>',
    'drop a draft; its files can still be applied for a day, from `review list --kept`',
  ).action((id: string) =>
    withDaemon(async (client) => {
      await client.request('draft/discard', { id });
      print(`${oneLine(id)} discarded`);
    }),
  );
}
