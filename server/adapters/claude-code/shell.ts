import { shellQuote } from '../../support/text';

/** Claude Code's own limits on a command in the foreground, in milliseconds. */
export const DEFAULT_TIMEOUT = 120_000;
export const LONGEST_TIMEOUT = 600_000;

/**
 * The command that Claude Code runs in place of the model's. `airlock run` names the folder where the
 * command ended on descriptor 3, and this follows it there, because Claude Code keeps its shell's folder.
 */
export function wrappedCommand(launcher: string, ticket: string): string {
  const run = `${shellQuote(launcher)} run --ticket ${ticket}`;
  return `{ airlock_cwd=$(${run} 3>&1 >&4 4>&-); airlock_status=$?; } 4>&1; cd -- "\${airlock_cwd:-.}" 2>/dev/null; (exit $airlock_status)`;
}
