// The launchers that PowerShell starts on Windows. They are batch files, because Windows lets no PowerShell script
// run by default, and because PowerShell would not wait for an editor's executable that it started itself.
import { dirname, isAbsolute, relative } from 'node:path';
import { BATCH_VARIABLE } from '../../protocol/transport/endpoint';

export const BATCH_OPENING = '@echo off\r\nrem Written by Airlock, and replaced when it is upgraded.\r\n';
export const BATCH_CLOSING = 'rem The end.\r\n';

const isAscii = (text: string): boolean => /^[ -~]*$/.test(text);

/**
 * cmd reads a batch file in the console's code page. A path from the file's own folder leaves out the user's name,
 * which is the usual part that is not ASCII. Only where that is not enough is the code page changed.
 */
function runtimeLines(path: string, runtime: string): string[] {
  const way = isAscii(runtime) ? runtime : relative(dirname(path), runtime);
  const start = isAbsolute(way) ? '' : '%~dp0';
  return [
    ...(isAscii(way) ? [] : ['"%SystemRoot%\\System32\\chcp.com" 65001 <nul >nul']),
    `set "airlock_runtime=${start}${way.replaceAll('%', '%%')}"`,
  ];
}

/**
 * The lines of the batch file at `path`, which runs Airlock with `words` and then its own arguments. Those come on
 * the last line that can fail, so a file that is cut short cannot end in a hook's confirming status.
 */
export function batchLines(path: string, runtime: string, words: string[]): string {
  return [
    'setlocal DisableDelayedExpansion',
    'set "AIRLOCK_HOME=%~dp0.."',
    'set ELECTRON_RUN_AS_NODE=1',
    `set ${BATCH_VARIABLE}=1`,
    ...runtimeLines(path, runtime),
    'if exist "%airlock_runtime%" goto run',
    'echo Airlock: the Node that it was set up with has gone. Run `airlock doctor`, or open the project in VS Code. 1>&2',
    'exit /b 125',
    ':run',
    ['"%airlock_runtime%" "%~dp0..\\program\\airlock.js"', ...words, '%*'].join(' '),
    'exit /b %errorlevel%',
    '',
  ].join('\r\n');
}
