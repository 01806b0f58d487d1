import type { Problem } from '../../protocol/status';

/**
 * On Windows, VS Code gives a hook line to PowerShell where ComSpec names cmd.exe, and otherwise to ComSpec's own
 * program. Any other shell would fail on the line, and VS Code takes most failures for a yes.
 */
export function whyUngovernable(): Problem | undefined {
  const { ComSpec = '' } = process.env;
  if (process.platform !== 'win32' || /(^|[\\/])(cmd|powershell|pwsh)\.exe$/i.test(ComSpec)) return undefined;
  return {
    message: 'With this value of ComSpec, it gives hook lines to a shell that cannot run them.',
    fix: 'Set the variable ComSpec to %SystemRoot%\\System32\\cmd.exe, and start VS Code again.',
  };
}
