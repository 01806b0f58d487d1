import type { AgentRule } from '../../gate';
import { systemShell } from '../../protocol/run';
import { oneLine } from '../../support/text';
import type { PlugInCall } from '../common/plug-in/messages';
import { REVIEW_TIMEOUT_SECONDS } from '../common/setup/hook-entries';
import type { ToolAnswer, ToolUse } from '../common/tool-call';
import { answerCommand } from '../common/tools';
import { isStatelessCommand, statelessCommand } from '../common/wrappers';
import { type Facts, factsOf } from './messages';

export const SHELL = 'bash';
/** OpenCode's own limit on a command, in milliseconds. */
const DEFAULT_TIMEOUT = 120_000;

/** In OpenCode's patterns, a last ` *` also matches a command with no further words. */
const spellingsOf = (pattern: string): string[] => [pattern, pattern.replace(/ \*$/, '')];

/**
 * The rules that OpenCode would apply to a command, had it not been wrapped. The last one that matches decides there.
 * It applies a rule for all commands to the wrapper itself, unless the user has excepted that.
 */
export function commandRules(tables: Facts['commandRules']): AgentRule[] {
  const entries = tables.flatMap((table) =>
    Object.entries(typeof table === 'string' ? { '*': table } : table),
  );
  const isWrapperExcepted = entries.some(([pattern]) => pattern.includes('run --ticket'));
  return entries.flatMap(([pattern, effect], at) => {
    if (effect === 'allow' || (pattern === '*' && !isWrapperExcepted)) return [];
    const except = entries.slice(at + 1).flatMap(([later]) => spellingsOf(later));
    const source = "OpenCode's permission.bash";
    return { effect, action: 'run', name: pattern, source, patterns: spellingsOf(pattern), except };
  });
}

export const isWrapper = (launcher: string, command: string): boolean =>
  isStatelessCommand(launcher, command.replace(/^# .*\n/, ''));

export function shell(
  use: ToolUse<PlugInCall>,
  text: string,
  timeout = DEFAULT_TIMEOUT,
): Promise<ToolAnswer> {
  const facts = factsOf(use.message);
  const agentRules = commandRules(facts.commandRules);
  // On Windows it runs commands in PowerShell, unless the user has chosen Git Bash.
  const kind = /\bbash(\.exe)?$/i.test(facts.shell) ? 'bash' : systemShell();
  return answerCommand(use, text, { agentRules, timeout, shell: kind }, (ticket) => ({
    // The comment is for the person, who is shown the call as it runs.
    command: `# ${oneLine(text, 2000)}\n${statelessCommand(use.launcher(), ticket, kind)}`,
    // The sandbox enforces the command's own time limit, so that a review afterwards does not count against it.
    timeout: REVIEW_TIMEOUT_SECONDS * 1000,
  }));
}
