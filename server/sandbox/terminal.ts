import { shellQuote } from '../support/text';
import { inPieces } from './long-text';
import type { TerminalSize } from './sandbox';
import onTerminalScript from './terminal-scripts/on-terminal.sh';
import openTerminalScript from './terminal-scripts/open-terminal.sh';

/**
 * The words that run `argv` on a terminal of its own, by way of `script`, and exit with its status.
 * Their stdin is typed into that terminal, and all its output comes on their stdout.
 *
 * Give them a pipe as descriptor `control` (3 to 9), which the command does not inherit. Write `resizeRequest`
 * and `signalRequest` to it, and destroy it once they exit. In bubblewrap they need `--dev /dev`.
 */
export function inTerminal(argv: string[], size: TerminalSize, control: number): string[] {
  const pieces = inPieces(argv.map(shellQuote).join(' '));
  const variables = [
    `AIRLOCK_COLUMNS=${cells(size.columns)}`,
    `AIRLOCK_ROWS=${cells(size.rows)}`,
    `AIRLOCK_CONTROL=${control}`,
    `AIRLOCK_PIECES=${pieces.length}`,
    ...pieces.map((piece, at) => `AIRLOCK_WORDS_${at}=${piece}`),
  ];
  const [shell, flavour] = process.platform === 'linux' ? ['/bin/sh', 'linux'] : ['/bin/bash', 'bsd'];
  return [shell, '-c', openTerminalScript, 'sh', flavour, onTerminalScript, ...variables];
}

export function resizeRequest(size: TerminalSize): string {
  return `resize ${cells(size.columns)} ${cells(size.rows)}\n`;
}

/**
 * Asks for a signal to the command's process group. A signal sent to `script` would end the terminal instead.
 */
export function signalRequest(name: NodeJS.Signals): string {
  return `signal ${name.replace(/^SIG|\W/g, '')}\n`;
}

function cells(amount: number): number {
  return Math.min(Math.max(Math.trunc(amount) || 1, 1), 0xffff);
}
