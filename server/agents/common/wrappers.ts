import { shellQuote } from '../../support/text';

/**
 * The command that an agent's shell runs in place of the model's. `airlock run` names the folder where the
 * command ended on descriptor 3, and this follows it there, for an agent that keeps its shell's folder.
 */
export function wrappedCommand(launcher: string, ticket: string): string {
  const run = `${shellQuote(launcher)} run --ticket ${ticket}`;
  return `{ airlock_cwd=$(${run} 3>&1 >&4 4>&-); airlock_status=$?; } 4>&1; cd -- "\${airlock_cwd:-.}" 2>/dev/null; (exit $airlock_status)`;
}

/**
 * The wrapper for an agent that starts each command in a folder that its message names, and so has no folder to
 * follow.
 */
export function statelessCommand(launcher: string, ticket: string): string {
  return `${shellQuote(launcher)} run --ticket ${ticket} 3>/dev/null`;
}

/** Whether `text` is just what `wrap` gives for some ticket. */
export function isWrapper(text: unknown, wrap: (ticket: string) => string): boolean {
  const ticket = typeof text === 'string' ? / --ticket ([0-9a-f]+)/.exec(text)?.[1] : undefined;
  return ticket !== undefined && text === wrap(ticket);
}

export function isStatelessCommand(launcher: string, text: unknown): boolean {
  return isWrapper(text, (ticket) => statelessCommand(launcher, ticket));
}
