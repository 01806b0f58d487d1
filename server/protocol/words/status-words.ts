// The words for how a command ended.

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
