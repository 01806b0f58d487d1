import { filesToRead, hasOwnReason } from '../../server/protocol/words/review-display';
import type { ChangeKind, LineCounts, Review, ReviewFile } from '../../server/protocol/reviews';
import { count, withQuotes } from '../../server/support/text';
import { turnKind } from './turn-words';
import { sessionName, shortTarget } from './words';

const KIND_VERBS: Record<ChangeKind, string> = { create: 'create', modify: 'change', delete: 'delete' };
const ACTION_VERBS: Record<Review['action'], string> = {
  read: 'read',
  write: 'write',
  delete: 'delete',
  run: 'run',
  net: 'connect to',
  tool: 'use',
  delegate: 'delegate to',
};

/** Says what a review asks for, in words that can follow "wants to". */
export function describeRequest(review: Review): string {
  const files = filesToRead(review);
  const [first, second] = files;
  // A tool's review has files only if they stand for the tool's definition.
  if (first && review.action === 'tool') return `use a new definition of ${review.target}`;
  if (second) return `change ${count(files.length, 'file')}`;
  if (first?.renamedFrom) return `rename ${first.renamedFrom} to ${first.path}`;
  if (first) return `${KIND_VERBS[first.kind]} ${first.path}`;
  if (review.draft) return 'land what it did with git';
  return `${ACTION_VERBS[review.action]} ${shortTarget(review.workspace, review)}`;
}

export function headline(review: Review): string {
  const kind = turnKind(review);
  const files = count(filesToRead(review).length, 'file');
  if (kind)
    return `${review.agent} has ${kind === 'draft' ? 'drafted changes to' : 'changed'} ${files}${review.title ? `: ${review.title.replace(/\s+/g, ' ')}` : ''}`;
  return `${review.agent} ${review.kept ? 'wanted' : 'wants'} to ${describeRequest(review)}`;
}

/** Names the session that asks. A command that has no prompt behind it is named by its own text. */
export function whoAsks(review: Review): string {
  const isCommandsWrite = review.action === 'run' && review.files.length > 0;
  return sessionName({
    agent: review.agent,
    title: review.title ?? review.turn?.prompts[0] ?? (isCommandsWrite ? review.target : null),
  });
}

/** A turn's review says by itself why it is there, so only a rule can add to that. */
export function hasReasonToShow(review: Review): boolean {
  return hasOwnReason(review) && (!review.turn || review.rule !== null);
}

/** Says who asks and, if the rule gives a reason of its own, why. */
export function whoAsksAndWhy(review: Review): string {
  return [review.kept && 'Set aside', whoAsks(review), hasReasonToShow(review) && withQuotes(review.reason)]
    .filter(Boolean)
    .join(' · ');
}

/** Lists what a person must know about the whole review before they answer it. */
export function reviewWarnings({ risk, warnings, connections, turn }: Review): string[] {
  return [
    ...(risk === 'high' || risk === 'critical' ? [`The risk is ${risk}.`] : []),
    ...warnings,
    // A turn's account names its hosts.
    ...(connections.length > 0 && !turn ? [`It connected to ${connections.join(', ')}.`] : []),
  ];
}

/** Lists what a person must know about one file before they approve it. */
export function fileWarnings(review: Review, file: ReviewFile): string[] {
  if (review.progress.skipped.includes(file.path))
    return [
      turnKind(review) === 'landed'
        ? 'This file is reverted when you accept the rest.'
        : 'You are skipping this file.',
    ];
  const conflict =
    file.kind === 'delete'
      ? 'The file was changed after the agent asked to delete it.'
      : 'The file changed meanwhile in the same lines. Resolve the marked conflicts, or skip it.';
  return [
    file.conflict && conflict,
    file.unsaved && 'The file has unsaved changes. Save it, and they are merged with this proposal.',
    file.mayBeYours && 'This change may be yours: it was made while the command ran.',
  ].filter((note) => typeof note === 'string');
}

/** Adds up the lines of these files, as in "+3 −1". It is empty if no line of text changes. */
export function lineCountLabel(files: ReviewFile[]): string {
  const total = (side: keyof LineCounts): number =>
    files.reduce((sum, { lines }) => sum + (lines?.[side] ?? 0), 0);
  const part = (sign: string, amount: number): string[] =>
    amount > 0 ? [sign + amount.toLocaleString('en')] : [];
  return [...part('+', total('added')), ...part('−', total('removed'))].join(' ');
}
