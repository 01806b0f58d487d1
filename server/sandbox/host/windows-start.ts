import { win32 } from 'node:path';
import { Refusal } from '../../support/errors';
import { oneLine } from '../../support/text';
import {
  findGitBash,
  findPowerShell,
  findWindowsProgram,
  inSystemFolder,
} from '../../support/windows-programs';

/** cmd would expand these, or take them for the end of an argument, whatever quotes are around them. */
const UNQUOTABLE = /["%\r\n]/;

function locate(name: string, env: Record<string, string>, cwd: string): string {
  const found =
    name === 'bash'
      ? findGitBash(env)
      : name === 'pwsh'
        ? findPowerShell(env)
        : findWindowsProgram(name, env, cwd);
  if (found) return found;
  throw new Refusal(
    name === 'bash'
      ? 'Git Bash is not installed. Install Git for Windows'
      : `${oneLine(name)} is not on PATH`,
  );
}

/**
 * Gives the words that start a command on Windows. A batch file such as `npm.cmd` needs cmd, which takes its command
 * line as it is written, so those words are `verbatim`.
 */
export function windowsWords(
  [name = '', ...args]: string[],
  env: Record<string, string>,
  cwd: string,
): { words: string[]; verbatim: boolean } {
  const program = locate(name, env, cwd);
  if (!/\.(cmd|bat)$/i.test(program)) return { words: [program, ...args], verbatim: false };
  if ([program, ...args].some((word) => UNQUOTABLE.test(word)))
    throw new Refusal(
      `${win32.basename(program)} is a batch file, which cannot safely be given a ", a % or a line break`,
    );
  // The program that the batch file starts would take a backslash before the closing quote for an escape.
  const quote = (word: string): string =>
    /^[\w@+:./\\-]+$/.test(word) ? word : `"${word.replace(/\\+$/, '$&$&')}"`;
  const line = [`"${program}"`, ...args.map(quote)].join(' ');
  return { words: [inSystemFolder('cmd.exe'), '/d', '/v:off', '/s', '/c', `"${line}"`], verbatim: true };
}
