// The words for how a command ended.
import type { TurnAccount } from '../reviews';

const QUOTED = /\\[^]|'[^']*'|"[^"\\]*(?:\\[^][^"\\]*)*"/g;
/** These pass a failure on, or only redirect. */
const HARMLESS_OPERATORS = /&&\s*|[<>]&|&>|>\|/g;

/**
 * Says whether a command line can end with status 0 although a part of it failed, as `npm test | tail` does.
 * It errs towards yes: it does not follow `set -e` or `pipefail`.
 */
export const mayHideFailure = (line: string): boolean =>
  /[|;&\n]/.test(line.trim().replace(QUOTED, '').replace(HARMLESS_OPERATORS, ''));

export function statusWords(run: { status: number; mayHideFailure?: boolean }): string {
  if (run.status !== 0) return `failed (${run.status})`;
  return run.mayHideFailure ? 'last part passed' : 'passed';
}

/** For a turn in which no command began after the last edit. Nothing tells when, within a command, its edits were made. */
export function withoutLaterCommand({ commands }: Pick<TurnAccount, 'commands'>): string {
  const last = commands.at(-1);
  if (!last?.madeLastEdit) return 'No command ran after the last edit.';
  const subject = last.status === 0 && last.mayHideFailure ? 'whose' : 'which';
  return `The last edit was made by the last command, ${subject} ${statusWords(last)}.`;
}
