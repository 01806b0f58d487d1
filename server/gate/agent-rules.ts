import { strictest } from '../policy/decide';
import { matchesWildcard } from '../policy/wildcard';
import type { CommandVerdict } from './judge';

/** A rule from an agent's own settings that wrapping its commands would switch off. */
export interface AgentRule {
  effect: 'deny' | 'ask';
  name: string;
  source: string;
  /** Each is for a whole simple command, with `*` wildcards. */
  patterns: string[];
}

/** The verdict, made stricter where one of the agent's own rules speaks against a part of the command. */
export function withAgentRules(verdict: CommandVerdict, rules: AgentRule[]): CommandVerdict {
  const texts = [verdict, ...verdict.parts]
    .filter(({ action }) => action === 'run')
    .map(({ target }) => target.trim());
  const opposed = rules
    .filter(({ patterns }) =>
      patterns.some((pattern) => texts.some((text) => matchesWildcard(pattern.split('*'), text))),
    )
    .map(({ effect, name, source }) => ({
      ...verdict,
      effect,
      rule: name,
      source,
      reason: `The agent's own settings ${effect === 'deny' ? 'deny' : 'ask about'} this command.`,
      grantable: false,
      grant: null,
    }));
  if (opposed.length === 0) return verdict;
  return { ...strictest([verdict, ...opposed]), parts: [...verdict.parts, ...opposed] };
}
