// Words the one command with which the user opens something that was withheld. An agent cannot run it, and is meant
// to pass it on. Its words may come from a command's output, so each is quoted for the user's shell. The editor
// offers the same step, from the list that each session has of them.
import type { GrantScope } from '../../protocol/decision';
import type { AllowedKind, Remedy, RemedyStep } from '../../protocol/words/remedies';
import { oneLine, shellQuote } from '../../support/text';
import type { Call } from '../call';

/** A session that has missed more than this many things offers only the first ones. */
const MOST_OFFERED = 50;

export class OfferedRemedies {
  /** By id. One that the person has taken or declined is null. */
  private readonly all = new Map<string, Remedy | null>();

  list(): Remedy[] {
    return [...this.all.values()].filter((remedy) => remedy !== null);
  }

  /** Says whether it is new. */
  add(remedy: Remedy): boolean {
    if (this.all.has(remedy.id) || this.all.size >= MOST_OFFERED) return false;
    this.all.set(remedy.id, remedy);
    return true;
  }

  close(id: string): void {
    if (this.all.has(id)) this.all.set(id, null);
  }
}

function offer({ session, agent, services }: Call, step: RemedyStep): void {
  const remedy = { id: JSON.stringify(step), session: session.id, agent, step };
  if (session.attachments.of(OfferedRemedies).add(remedy)) services.statusChanged();
}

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
  if (command && !isTyped) offer(call, { kind: 'grant', action, pattern });
  return `The user can open it with ${command || `a \`${action}\` rule`}.`;
}

export function policyCommand(kind: AllowedKind, value: string): string | null {
  return quoted(['policy', 'allow', kind, value]);
}

/** `outcome` says what the user would bring about, as in "pass it in". */
export function policyRemedy(call: Call, outcome: string, kind: AllowedKind, value: string): string {
  const command = policyCommand(kind, value);
  if (command) offer(call, { kind, value });
  return `The user can ${outcome} ${command ? `with ${command}` : 'in the policy'}.`;
}
