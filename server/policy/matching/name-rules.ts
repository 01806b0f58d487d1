import { type Match, patternsOf, type Rule, withoutExcepted } from '../rule';
import { matchesWildcard, parseWildcard, PatternError, type Wildcard, WildcardIndex } from './wildcard';

type NameAction = 'tool' | 'delegate';

/** Marks the first slash of a tool's name, so that a wildcard stays in its own half. */
function markHalves(action: NameAction, name: string): string {
  return action === 'tool' ? name.replace('/', '\0') : name;
}

export function parseNamePattern(action: NameAction, text: string): Wildcard {
  if (action === 'tool' && text !== '*' && !/^[^/]+\/./s.test(text)) {
    throw new PatternError('a tool is named `server/tool`, where either half may be `*`');
  }
  return parseWildcard(markHalves(action, text));
}

/** The `tool` or the `delegate` rules of one layer. */
export class NameRules {
  private readonly index = new WildcardIndex<{ rule: Rule; except: boolean; runs: Wildcard }>();

  constructor(
    rules: Rule[],
    private readonly action: NameAction,
  ) {
    for (const rule of rules) {
      for (const { text, except } of patternsOf(rule, action)) {
        const runs = parseNamePattern(action, text);
        this.index.add(runs, { rule, except, runs });
      }
    }
  }

  matches(name: string, args: Record<string, unknown>): Match[] {
    const marked = markHalves(this.action, name);
    const hits = this.index
      .candidates(marked)
      .filter(({ runs, rule }) => matchesWildcard(runs, marked) && hasArguments(rule, args))
      .map(({ rule, except }) => ({ rule, except, direct: true }));
    return withoutExcepted(hits);
  }
}

function hasArguments(rule: Rule, args: Record<string, unknown>): boolean {
  return Object.entries(rule.args ?? {}).every(([name, pattern]) => {
    if (!Object.hasOwn(args, name) || args[name] === undefined) return false;
    const fits = (value: unknown): boolean =>
      matchesWildcard(parseWildcard(pattern), typeof value === 'string' ? value : JSON.stringify(value));
    const value = args[name];
    if (!Array.isArray(value) || value.length === 0) return fits(value);
    return rule.effect === 'allow' ? value.every(fits) : value.some(fits);
  });
}
