import { createInterface } from 'node:readline/promises';
import { Refusal } from '../support/errors';

/** The person pressed Ctrl+C or Ctrl+D. */
export class InputEnded extends Refusal {}

/** One line typed by the person, trimmed. Rejects if the input ends first, or `signal` aborts. */
export async function askLine(question: string, signal?: AbortSignal): Promise<string> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const ended = new Promise<never>((_, reject) =>
    terminal.once('close', () => reject(new InputEnded('no answer was given'))),
  );
  try {
    return (await Promise.race([terminal.question(question, { signal }), ended])).trim();
  } finally {
    terminal.close();
  }
}

/** Only a typed yes counts. Without a terminal, the command needs `--yes`. */
export async function confirm(question: string): Promise<boolean> {
  if (!process.stdin.isTTY) throw new Refusal('there is no terminal to ask on; pass --yes to go ahead');
  return /^y(es)?$/i.test(await askLine(`${question} [y/N] `));
}
