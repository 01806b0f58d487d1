import micromatch from 'micromatch';
import { strictest } from '../policy/decide';
import { matchesWildcard } from '../policy/matching/wildcard';
import type { CommandVerdict } from './judge';

/** A rule from an agent's own settings that wrapping its commands would switch off. */
export interface AgentRule {
  effect: 'deny' | 'ask';
  name: string;
  source: string;
  action: 'run' | 'read' | 'write';
  /** For `run`, each is for a whole simple command, with `*` wildcards. Otherwise they are globs of absolute paths. */
  patterns: string[];
  /** For `run`, the simple commands that it leaves to another of the agent's rules. */
  except?: string[];
}

function matches({ action, patterns, except = [] }: AgentRule, verdict: CommandVerdict): boolean {
  if (action !== 'run') {
    const files = verdict.operands.filter((file) => action === 'read' || file.action !== 'read');
    const globs = patterns.flatMap((pattern) => [pattern, `${pattern}/**`]);
    return files.some(({ path }) => micromatch.isMatch(path, globs, { dot: true }));
  }
  const isAmong = (some: string[], target: string): boolean =>
    some.some((pattern) => matchesWildcard(pattern.split('*'), target.trim()));
  return [verdict, ...verdict.parts].some(
    ({ action: kind, target }) => kind === 'run' && isAmong(patterns, target) && !isAmong(except, target),
  );
}

/** The verdict, made stricter where one of the agent's own rules speaks against a part of the command. */
export function withAgentRules(verdict: CommandVerdict, rules: AgentRule[]): CommandVerdict {
  const opposed = rules
    .filter((rule) => matches(rule, verdict))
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
