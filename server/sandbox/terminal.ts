import { shellQuote } from '../support/text';
import { inPieces } from './long-text';
import type { TerminalSize } from './sandbox';

/**
 * The words that run `argv` on a terminal of its own, by way of `script`, and exit with its status.
 * Their stdin is typed into that terminal, and all its output comes on their stdout.
 *
 * Give them a pipe as descriptor `control` (3 to 9), which the command does not inherit. Write `resizeRequest`
 * and `signalRequest` to it, and destroy it once they exit. In bubblewrap they need `--dev /dev`.
 */
export function inTerminal(argv: string[], size: TerminalSize, control: number): string[] {
  // The listener lives beside the command, because only there can the terminal be named. It is orphaned at
  // once, so that the command has no child that it did not start.
  const listener = `trap '' INT QUIT TERM USR1 USR2 TSTP TTIN TTOU
    while read -r request first second; do
      case $request in
        resize) stty cols "$first" rows "$second" </dev/tty ;;
        signal) kill -s "$first" 0 ;;
      esac
    done`;
  // `script` takes its command as one argument, which may be too long. So the words go by variables.
  const pieces = inPieces(argv.map(shellQuote).join(' '));
  const names = pieces.map((_, at) => `AIRLOCK_WORDS_${at}`);
  const inside = `SHELL=$AIRLOCK_SHELL; [ -n "$SHELL" ] || unset SHELL; unset AIRLOCK_SHELL
    stty cols ${cells(size.columns)} rows ${cells(size.rows)}
    ( { ${listener}; } <&${control} >/dev/null 2>&1 & )
    eval "unset ${names.join(' ')}; exec ${names.map((name) => `$${name}`).join('')} ${control}<&-"`;
  // `script` starts $SHELL, which may be any shell, or none that exists in a sandbox.
  const words = names.map((name, at) => `${name}="\${${at + 2}}"`).join(' ');
  const start = `export ${words} AIRLOCK_SHELL="\${SHELL-}" SHELL=/bin/sh; exec script`;
  return process.platform === 'linux'
    ? ['/bin/sh', '-c', `${start} -qefc "$1" /dev/null`, 'sh', inside, ...pieces]
    : // BSD's `script` refuses a socket as its input, and Node's pipes are sockets.
      [
        '/bin/bash',
        '-c',
        `${start} -q /dev/null /bin/sh -c "$1" < <(exec cat 2>/dev/null)`,
        'sh',
        inside,
        ...pieces,
      ];
}

export function resizeRequest(size: TerminalSize): string {
  return `resize ${cells(size.columns)} ${cells(size.rows)}\n`;
}

/** Reaches the command's process group. A signal sent to `script` would end the terminal instead. */
export function signalRequest(name: NodeJS.Signals): string {
  return `signal ${name.replace(/^SIG|\W/g, '')}\n`;
}

function cells(amount: number): number {
  return Math.min(Math.max(Math.trunc(amount) || 1, 1), 0xffff);
}
