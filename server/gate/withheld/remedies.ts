// Words the one command with which the user opens something that was withheld. An agent cannot run it, and is meant
// to pass it on. Its words may come from a command's output, so each is quoted for the user's shell.
import type { GrantScope } from '../../protocol/decision';
import { oneLine, shellQuote } from '../../support/text';
import type { Call } from '../call';

/** Null where a word would not be shown as it is, so that the user would run something else than they read. */
function quoted(words: string[]): string | null {
  const isPlain = words.every((word) => oneLine(word, 1000) === word && !/^-[^-]|[`\\]/.test(word));
  return isPlain ? `\`airlock ${words.map(shellQuote).join(' ')}\`` : null;
}

export function grantRemedy(call: Call, { action, pattern }: GrantScope): string {
  // The session of a command that was typed ends with it. A subagent can use neither kind of grant.
  const isTyped = call.request.tool === 'run' && !call.isDelegated;
  const terms = isTyped ? ['--always'] : ['--session', call.session.id];
  const command = call.holder === null && quoted(['grant', action, pattern, ...terms]);
  return `The user can open it with ${command || `a \`${action}\` rule`}.`;
}

type Kind = 'file' | 'variable' | 'socket' | 'host';

export function policyCommand(kind: Kind, value: string): string | null {
  return quoted(['policy', 'allow', kind, value]);
}

/** `outcome` says what the user would bring about, as in "pass it in". */
export function policyRemedy(outcome: string, kind: Kind, value: string): string {
  const command = policyCommand(kind, value);
  return `The user can ${outcome} ${command ? `with ${command}` : 'in the policy'}.`;
}
