import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { DaemonClient } from '../../client/daemon-client';
import { runFolder } from '../../protocol/transport/endpoint';
import type { ParamsOf } from '../../protocol/messages';
import { filesToRead } from '../../protocol/words/review-display';
import type { Review } from '../../protocol/reviews';
import { Refusal } from '../../support/errors';
import { findFolders } from '../../support/folders';
import { shellQuote } from '../../support/text';
import { askLine } from '../prompt';
import { describeFile, fetchDiff } from './view';

/** What an approval says beyond "yes". */
export type Amendments = Omit<ParamsOf<'review/approve'>, 'id' | 'revision' | 'progress'>;

function editText(name: string, text: string): Buffer {
  // The file is in Airlock's own folder, where no agent can change it while the person types.
  const folder = mkdtempSync(join(runFolder(findFolders().state), 'edit-'));
  const path = join(folder, basename(name));
  try {
    writeFileSync(path, text);
    const editor = process.env.VISUAL || process.env.EDITOR || 'vi';
    const { status } = spawnSync(`${editor} ${shellQuote(path)}`, { shell: true, stdio: 'inherit' });
    if (status !== 0) throw new Refusal(`${editor} failed, so nothing was approved`);
    return readFileSync(path);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Opens the command, the arguments or the chosen files in $EDITOR. */
export async function modify(client: DaemonClient, review: Review, signal: AbortSignal): Promise<Amendments> {
  if (review.editable === 'command')
    return {
      command: editText('command.sh', review.progress.editedCall ?? `${review.target}\n`)
        .toString()
        .trimEnd(),
    };
  if (review.editable === 'args') {
    const text = editText(
      'arguments.json',
      review.progress.editedCall ?? `${JSON.stringify(review.args, null, 2)}\n`,
    ).toString();
    return { args: JSON.parse(text) as Record<string, unknown> };
  }
  const changes = { replace: [] as NonNullable<Amendments['replace']>, skip: [] as string[] };
  const files = filesToRead(review).filter(({ path }) => !review.progress.skipped.includes(path));
  for (const file of files) {
    const { path } = file;
    let choice = files.length === 1 ? 'e' : '';
    while (!['a', 'e', 's'].includes(choice))
      choice = await askLine(`${describeFile(file)}: [a]ccept, [e]dit or [s]kip? `, signal);
    if (choice === 's') changes.skip.push(path);
    if (choice !== 'e') continue;
    const { before, after } = await fetchDiff(client, review.id, file);
    const text = (after ?? before)?.text;
    if (typeof text !== 'string')
      throw new Refusal(`${path} is too large or not text; use \`airlock review approve --replace\``);
    changes.replace.push({ path, content: { base64: editText(path, text).toString('base64') } });
  }
  return changes;
}
