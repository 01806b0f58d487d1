import { dirname } from 'node:path';
import { folderFilePath } from '../../protocol/transport/endpoint';
import { type Shell, systemShell } from '../../protocol/run';
import { pathInBash, powerShellQuote } from '../../support/text';

/** The words that every wrapper starts with. The ticket comes next. */
export function wrapperStart(launcher: string, shell: Shell): string {
  if (shell === 'bash') return `${pathInBash(launcher)} run --ticket`;
  return `& ${powerShellQuote(process.platform === 'win32' ? `${launcher}.cmd` : launcher)} run --ticket`;
}

/**
 * The command that an agent's shell runs in place of the model's. `airlock run` names the folder where the
 * command ended on descriptor 3, and this follows it there, for an agent that keeps its shell's folder.
 * PowerShell and Git Bash pass no such descriptor to a program, so they are told in a file.
 */
export function wrappedCommand(launcher: string, ticket: string, shell: Shell = 'bash'): string {
  const run = `${wrapperStart(launcher, shell)} ${ticket}`;
  const file = folderFilePath(dirname(dirname(launcher)), ticket);
  if (shell === 'powershell') {
    const path = `-LiteralPath ${powerShellQuote(file)}`;
    return `${run} --folder-file; if (Test-Path ${path}) { Set-Location -LiteralPath (Get-Content ${path} -Encoding UTF8); Remove-Item ${path} }`;
  }
  const start =
    process.platform === 'win32'
      ? `${run} --folder-file; airlock_status=$?; airlock_cwd=; { read -r airlock_cwd <${pathInBash(file)} && rm ${pathInBash(file)}; } 2>/dev/null`
      : `{ airlock_cwd=$(${run} 3>&1 >&4 4>&-); airlock_status=$?; } 4>&1`;
  return `${start}; cd -- "\${airlock_cwd:-.}" 2>/dev/null; (exit $airlock_status)`;
}

/**
 * The wrapper for an agent that starts each command in a folder that its message names, and so has no folder to
 * follow.
 */
export function statelessCommand(launcher: string, ticket: string, shell = systemShell()): string {
  return `${wrapperStart(launcher, shell)} ${ticket}${shell === 'bash' ? ' 3>/dev/null' : ''}`;
}

/** Whether `text` is just what `wrap` gives for some ticket. */
export function isWrapper(text: unknown, wrap: (ticket: string) => string): boolean {
  const ticket = typeof text === 'string' ? / --ticket ([0-9a-f]+)/.exec(text)?.[1] : undefined;
  return ticket !== undefined && text === wrap(ticket);
}

export function isStatelessCommand(launcher: string, text: unknown): boolean {
  const shells = new Set<Shell>(['bash', systemShell()]);
  return [...shells].some((shell) => isWrapper(text, (ticket) => statelessCommand(launcher, ticket, shell)));
}
