// What suggested rules and rules made from one call have in common.
import { MAX_PATTERN_LENGTH } from '../../../policy-schema/values';
import type { CommandVerdict, Verdict } from '../../judge/judge';
import { isExactGrant } from '../../policy/command-grants';
import { parseCommandPattern } from '../../policy/matching/command-pattern';
import { patternProblem } from '../../policy/matching/patterns';
import type { GrantScope } from '../../protocol/decision';
import type { Candidate } from '../candidate';

export const partsOf = (verdict: Verdict | CommandVerdict): Verdict[] =>
  'parts' in verdict && verdict.parts.length > 0 ? verdict.parts : [verdict];

export const namesIn = ({ layer }: Candidate): Set<string> => new Set(layer.rules.map(({ name }) => name));

export function isWritable({ action, pattern }: GrantScope): boolean {
  const isWhole = !pattern.includes('[redacted]') && pattern === pattern.trim();
  return isWhole && pattern.length <= MAX_PATTERN_LENGTH && patternProblem(action, pattern) === null;
}

/** A grant for `rm -r build` covers those words alone. A rule would cover further operands too. */
export function widensAsRule({ action, pattern }: GrantScope): boolean {
  return action === 'run' ? isExactGrant(parseCommandPattern(pattern).words) : pattern === '.';
}

/** Returns the pattern for a URL's path, without its query. A name that the trace has redacted becomes `*`. */
export function urlPattern(target: string): string | null {
  if (!URL.canParse(target)) return null;
  const { protocol, host, pathname } = new URL(target);
  const names = pathname
    .split('/')
    .map((name) => (name.includes('[redacted]') ? '*' : name.replaceAll('*', '%2A')));
  return `${protocol}//${host}${names.join('/')}`;
}
