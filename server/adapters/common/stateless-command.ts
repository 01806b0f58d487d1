import { shellQuote } from '../../support/text';

/** As `wrappedCommand`, for an agent whose commands each start in a folder that its message names. */
export function statelessCommand(launcher: string, ticket: string): string {
  return `${shellQuote(launcher)} run --ticket ${ticket} 3>/dev/null`;
}

export function isStatelessCommand(launcher: string, text: unknown): boolean {
  const [, ticket] = / --ticket ([0-9a-f]+) /.exec(String(text)) ?? [];
  return ticket !== undefined && text === statelessCommand(launcher, ticket);
}
