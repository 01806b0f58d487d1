import type { DaemonClient } from '../../client/daemon-client';
import type { GrantScope } from '../../protocol/decision';
import type { Review, ReviewFile } from '../../protocol/reviews';
import { count, oneLine } from '../../support/text';
import { fileDiff } from './diff-view';
import { print } from '../output';

/** Past this many, files are named without their diffs. */
const MAX_DIFFS = 50;

export function describeFile({ path, kind, renamedFrom, conflict, unsaved, mayBeYours }: ReviewFile): string {
  const remarks = [
    renamedFrom && `renamed from ${oneLine(renamedFrom)}`,
    conflict && 'conflicts with a change made meanwhile',
    unsaved && 'has unsaved changes in the editor',
    mayBeYours && 'may be yours',
  ].filter(Boolean);
  return `${kind} ${oneLine(path, 500)}${remarks.length > 0 ? ` (${remarks.join('; ')})` : ''}`;
}

export function describeRemembered(scopes: GrantScope[]): string {
  return scopes.map(({ action, pattern }) => `${action} ${oneLine(pattern, 2000)}`).join(', ');
}

export async function showReview(client: DaemonClient, review: Review, most = MAX_DIFFS): Promise<void> {
  const { id, agent, action, target, files } = review;
  const indented = (text: string): string => text.replaceAll('\n', '\n    | ');
  const facts = {
    in: oneLine(review.workspace),
    why: oneLine(
      [review.reason.replace(/\.$/, ''), review.rule && `rule ${review.rule}`, review.source]
        .filter(Boolean)
        .join(', '),
      500,
    ),
    risk: review.risk,
    arguments: review.editable === 'args' ? JSON.stringify(review.args) : '',
    reached: review.connections.join(', '),
    undo: review.undo,
    scope: describeRemembered(review.remember),
    until: new Date(review.expires).toLocaleString(),
  };
  print(`\n${id}: ${oneLine(agent)} asks to ${action} ${indented(target)}`);
  for (const [name, value] of Object.entries(facts)) if (value) print(`  ${name.padEnd(9)} ${value}`);
  for (const warning of review.warnings) print(`  ! ${oneLine(warning, 2000)}`);
  let lines = 0;
  for (const [index, file] of files.entries()) {
    print(`\n${describeFile(file)}`);
    if (index >= most) continue;
    const diff = await client.request('review/file', { id, path: file.path });
    const source = file.renamedFrom && (await client.request('review/file', { id, path: file.renamedFrom }));
    const text = fileDiff(source ? { ...diff, before: source.before } : diff, process.stdout.isTTY);
    lines += text.split('\n').length + 1;
    process.stdout.write(text);
  }
  if (files.length > most)
    print(`\n${count(files.length - most, 'diff')} not shown. For all: airlock review show ${id}`);
  // The heading has scrolled away by now.
  if (process.stdout.isTTY && lines > process.stdout.rows / 2)
    print(
      `\n${id}: ${oneLine(agent)} asks to ${action} ${oneLine(target, 100)}, which changes ${count(files.length, 'file')}`,
    );
}
