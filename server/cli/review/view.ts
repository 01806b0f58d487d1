// A review as text for a terminal: who asks for what, the list of files, and then their diffs.
import type { DaemonClient } from '../../client/daemon-client';
import type { GrantScope } from '../../protocol/decision';
import {
  describeTurn,
  filesToRead,
  hasOwnReason,
  isGenerated,
  SINCE_LAST_ROUND,
} from '../../protocol/words/review-display';
import { type FileDiff, NEVER, type Review, type ReviewFile } from '../../protocol/reviews';
import { count, oneLine, visible } from '../../support/text';
import { fileDiff } from './diff-view';

/** Past this many, files are named without their diffs. */
const MAX_DIFFS = 50;

export function describeFile({
  path,
  kind,
  renamedFrom,
  conflict,
  unsaved,
  mayBeYours,
  sinceLastRound,
}: ReviewFile): string {
  const remarks = [
    renamedFrom && `renamed from ${oneLine(renamedFrom)}`,
    conflict && 'conflicts with a change made meanwhile',
    unsaved && 'has unsaved changes in the editor',
    mayBeYours && 'may be yours',
    sinceLastRound && SINCE_LAST_ROUND[sinceLastRound],
  ].filter(Boolean);
  return `${renamedFrom ? 'rename' : kind} ${oneLine(path, 500)}${remarks.length > 0 ? ` (${remarks.join('; ')})` : ''}`;
}

export function describeRemembered(scopes: GrantScope[]): string {
  return scopes.map(({ action, pattern }) => `${action} ${oneLine(pattern, 2000)}`).join(', ');
}

/** One line that says what is asked, for where the heading has scrolled away. */
export function summarise(review: Review): string {
  const { id, agent, action, target, files } = review;
  const changes = files.length > 0 ? `, which changes ${count(filesToRead(review).length, 'file')}` : '';
  return `${id}: ${oneLine(agent)} asks to ${action} ${oneLine(target, 100)}${changes}`;
}

function renderHeading(review: Review): string {
  const { id, agent, action, target } = review;
  const indented = (text: string): string => text.replaceAll('\n', '\n    | ');
  // The bar keeps an agent's further lines from passing for facts of their own.
  const aligned = (text: string): string => text.replaceAll('\n', `\n${' '.repeat(10)}| `);
  const facts = {
    task: review.turn?.prompts.includes(review.title ?? '') ? '' : oneLine(review.title ?? ''),
    ...Object.fromEntries(
      (review.turn ? describeTurn(review.turn) : []).map(([name, text]) => [name, aligned(text)]),
    ),
    in: oneLine(review.workspace),
    why: oneLine(
      [
        hasOwnReason(review) && review.reason.replace(/\.$/, ''),
        review.rule && `rule ${review.rule}`,
        review.rule && review.source,
      ]
        .filter(Boolean)
        .join(', '),
      500,
    ),
    risk: review.risk,
    arguments: review.editable === 'args' ? JSON.stringify(review.args) : '',
    'you typed': indented(review.progress.editedCall ?? ''),
    reached: review.connections.join(', '),
    undo: review.undo,
    scope: describeRemembered(review.remember),
    until: review.expires === NEVER ? '' : new Date(review.expires).toLocaleString(),
  };
  const lines = [
    `\n${id}: ${oneLine(agent)} ${review.draft ? `asks you to review ${review.draft}` : review.turn ? `has changed ${indented(target)}` : `asks to ${action} ${indented(target)}`}`,
    ...Object.entries(facts).flatMap(([name, value]) => (value ? `  ${name.padEnd(9)} ${value}` : [])),
    ...review.warnings.map((warning) => `  ! ${oneLine(warning, 2000)}`),
  ];
  return `${visible(lines.join('\n'))}\n`;
}

/** The files, numbered as the prompts know them, with their line counts and what the person has done to them. */
export function renderFileList(review: Review): string {
  const { skipped, edited, comments } = review.progress;
  const rows = filesToRead(review).flatMap((file, index) => {
    const counts = file.lines ? `+${file.lines.added} -${file.lines.removed}` : '';
    const isEdited = edited.some(({ path }) => path === file.path);
    const mark = skipped.includes(file.path) ? '  [skipped]' : isEdited ? '  [edited]' : '';
    return [
      `${String(index + 1).padStart(4)}  ${counts.padEnd(11)} ${describeFile(file)}${mark}`,
      ...comments
        .filter(({ path }) => path === file.path)
        .map(({ line, text }) => `${' '.repeat(20)}line ${line}: ${oneLine(text, 500)}`),
    ];
  });
  return rows.length > 0 ? `\n${rows.join('\n')}\n` : '';
}

/** What an approval would do to a file: from its old name if it is renamed, and with the person's own edits. */
export async function fetchDiff(client: DaemonClient, id: string, file: ReviewFile): Promise<FileDiff> {
  const { path, before, after, edited, earlier } = await client.request('review/file', {
    id,
    path: file.path,
  });
  const source = file.renamedFrom && (await client.request('review/file', { id, path: file.renamedFrom }));
  return {
    path,
    earlier,
    before: source ? source.before : before,
    after: after && { ...after, text: edited ?? after.text },
  };
}

export async function renderDiff(client: DaemonClient, id: string, file: ReviewFile): Promise<string> {
  const diff = await fetchDiff(client, id, file);
  const whole = `\n${describeFile(file)}\n${fileDiff(diff, process.stdout.isTTY)}`;
  if (file.sinceLastRound !== 'changed') return whole;
  return `${whole}\nsince the last round:\n${fileDiff({ ...diff, before: diff.earlier ?? null }, process.stdout.isTTY)}`;
}

/** `folded` leaves out the diffs of generated files, and all but the first few. */
export async function renderReview(
  client: DaemonClient,
  review: Review,
  extent: 'folded' | 'whole',
): Promise<string> {
  const files = filesToRead(review);
  const shown =
    extent === 'whole' ? files : files.filter(({ path }) => !isGenerated(path)).slice(0, MAX_DIFFS);
  const diffs = await Promise.all(shown.map((file) => renderDiff(client, review.id, file)));
  const folded = files.length - shown.length;
  const rest = `\nThe last ${folded === 1 ? 'diff is' : `${count(folded, 'diff')} are`} folded. Type "view" and a file's number to see one.\n`;
  return renderHeading(review) + renderFileList(review) + diffs.join('') + (folded > 0 ? rest : '');
}
