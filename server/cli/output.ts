import type { Decision } from '../protocol/decision';
import { oneLine, visible } from '../support/text';
import { entryFor } from '../support/troubleshooting';

/** Exit statuses that scripts depend on. */
export const EXIT = { finding: 1, usage: 2, refused: 77, failed: 125 } as const;

/**
 * Prints a result on stdout. Control characters are made visible, so text from agents and files cannot steer the
 * terminal.
 */
export function print(text: string): void {
  process.stdout.write(`${visible(text)}\n`);
}

export function printJson(value: unknown): void {
  process.stdout.write(`${visible(JSON.stringify(value))}\n`);
}

/** Prints anything that is not a result, on stderr. */
export function say(text: string): void {
  process.stderr.write(`${visible(text)}\n`);
}

/** Follows a refusal or a failure with the way to its entry in the troubleshooting page, if it has one. */
export function pointToHelp(message: string): void {
  const entry = entryFor(message);
  if (entry) say(`For help: airlock troubleshoot ${entry.words}`);
}

export function describeDecider({ rule, source }: Pick<Decision, 'rule' | 'source'>): string {
  return oneLine([rule === null ? 'default' : `rule ${rule}`, source].filter(Boolean).join(', '), 1000);
}
