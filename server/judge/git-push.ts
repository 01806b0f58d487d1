// The preset asks before `git push`, and would run it on the host. Where there is a sandbox, git stays in it and only
// its transport is brokered, so the question waits until git has said what it sends (`gate/kinds/push.ts`).
import type { Outcome } from '../policy/decide';
import { restricts, type Rule } from '../policy/rule';
import type { Verdict } from '../policy/verdict';
import type { Level } from '../protocol/decision';
import { type Arguments, parseArguments } from '../shell/arguments';
import { programName, type SimpleCommand } from '../shell/command';

/** A `git push` in a command's text. */
export interface WrittenPush {
  verdict: Verdict;
  /** Null where its words leave the remote to git. */
  remote: string | null;
  /** The names that it pushes to. Null where its words leave them to git. */
  refs: string[] | null;
  /** Whether its words say that it overwrites or deletes something. */
  isDestructive: boolean;
  hasLease: boolean;
}

export function isBrokeredPushRule({ origin, name }: Rule, level: Level): boolean {
  return origin === 'preset' && name === 'git-push' && level !== 'checked';
}

/** The options of a `git push`, and the operands after that word. Null for any other command. */
function pushArguments({ words: [program, ...rest] }: SimpleCommand): Arguments | null {
  if (!program?.known || programName(program.text) !== 'git') return null;
  const { operands, options } = parseArguments('git', rest);
  return operands[0]?.text === 'push' ? { operands: operands.slice(1), options } : null;
}

/** Whether nothing but that rule asks about a command, and its push will come to the daemon. */
export function asksAtPush(command: SimpleCommand, { decision, matches }: Outcome, level: Level): boolean {
  const opposed = matches.filter(({ rule }) => restricts(rule)).map(({ rule }) => rule);
  const isTheRule = opposed.every((rule) => isBrokeredPushRule(rule, level) && rule.name === decision.rule);
  // A push to a URL may leave through the proxy, where nobody would ask about it as a push.
  const namesUrl = pushArguments(command)?.operands[0]?.text.includes(':');
  return decision.effect === 'ask' && opposed.length > 0 && isTheRule && !namesUrl;
}

/** The list is empty for any other command. */
export function writtenPush(command: SimpleCommand, verdict: Verdict): WrittenPush[] {
  const { operands, options = [] } = pushArguments(command) ?? {};
  if (!operands) return [];
  const has = (pattern: RegExp): boolean => options.some(({ name }) => pattern.test(name));
  const [remote = null, ...refspecs] = operands.map(({ text }) => text);
  const names = refspecs.map((refspec) => refspec.replace(/^\+?(.*:)?/, ''));
  const isOpen = names.length === 0 || names.includes('HEAD') || has(/^--(follow-)?tags$/);
  const isDestructive = has(/^--(force|delete|mirror|prune)/) || refspecs.some((one) => /^[+:]/.test(one));
  return [
    { verdict, remote, refs: isOpen ? null : names, isDestructive, hasLease: has(/^--force-with-lease$/) },
  ];
}
