// On Windows, Cursor has PowerShell read each message from a file and pipe it into the hook line. Windows PowerShell 5.1
// reads that file in the system's code page, so a path that is not ASCII would be judged under another name.
import { powerShellQuote } from '../../support/text';
import { findWindowsProgram } from '../../support/windows-programs';
import type { AgentSetup } from '../common/setup/agent-setup';

const GARBLES = 'Windows PowerShell 5.1 garbles the text in its hook messages that is not ASCII';
const FIX = 'Install PowerShell 7, and start Cursor again.';

/** Has a hook line deny a message that may have been garbled on its way. */
export function unlessGarbled(line: string): string {
  if (process.platform !== 'win32') return line;
  const isGarbled = String.raw`$PSVersionTable.PSVersion.Major -lt 6 -and $_ -cmatch '[^\x00-\x7f]'`;
  const why = powerShellQuote(`Airlock denied this call: ${GARBLES}. ${FIX}`);
  return `ForEach-Object { if (${isGarbled}) { [Console]::Error.WriteLine(${why}); exit 2 }; $_ } | ${line}`;
}

export const onWindows: Pick<AgentSetup, 'whyUngovernable' | 'powerShellPreamble'> = {
  whyUngovernable: () =>
    process.platform === 'win32' && !findWindowsProgram('pwsh.exe', process.env)
      ? { message: `${GARBLES}.`, fix: FIX }
      : undefined,
  powerShellPreamble: '$input | ',
};
