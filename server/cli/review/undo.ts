import type { Command } from 'commander';
import { MAY_BE_YOURS, type Reversed } from '../../protocol/changes';
import { oneLine } from '../../support/text';
import { withDaemon } from '../connect';
import { print, printJson } from '../output';
import { showingProgress } from '../showing-progress';

const UNDID_REWIND = "Undid your rewind, which brings the agents' changes back:";

function addStep(
  command: Command,
  method: 'changes/undo' | 'changes/redo',
  heading: (done: Reversed) => string,
): void {
  command
    .argument('[call]', "a call's id, from `airlock trace`")
    .option('--json', 'print JSON')
    .action((call: string | undefined, { json }: { json?: boolean }) =>
      withDaemon(async (client) => {
        const folder = process.cwd();
        const done = await showingProgress(client, folder, client.request(method, { folder, call }));
        if (json) return printJson(done);
        const paths = done.paths.map((path) => `  ${oneLine(path, 500)}`);
        print([heading(done), ...paths, ...(done.mayBeYours ? [MAY_BE_YOURS] : [])].join('\n'));
      }),
    );
}

export function addUndoCommand(program: Command): void {
  const description =
    'Take back the files that the last call changed, or the named call. Your later edits are never destroyed.';
  addStep(
    program.command('undo').summary("take back an agent's last change").description(description),
    'changes/undo',
    ({ call, revert, rewind }) =>
      rewind
        ? UNDID_REWIND
        : revert
          ? "Undid your revert, which brings the agent's changes back:"
          : `Undid ${call}:`,
  );
}

export function addRedoCommand(program: Command): void {
  const description = 'Reverse the last undo, revert or rewind, or the undo of the named call.';
  addStep(
    program.command('redo').summary('bring back what was undone').description(description),
    'changes/redo',
    ({ call, revert, rewind, restores }) => {
      if (rewind) return restores ? UNDID_REWIND : 'Rewound again:';
      if (!revert) return `Redid ${call}:`;
      return restores ? "Brought back the agent's changes that you had reverted:" : 'Reverted again:';
    },
  );
}
