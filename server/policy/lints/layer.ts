import { ACTIONS, type Action, type Level } from '../../protocol/decision';
import { removeItem, rewrite } from './fixes';
import { type Layer, statedDefault } from '../reading/layer';
import { GIVING_KEYS } from './lint';
import { beyondLevel, type Doubt, wideAllowances } from './reach';
import { extremesOf, mayOverlap } from './overlap';
import { countAlternatives } from '../matching/path-pattern';
import type { Policy } from '../policy';
import { type Access, actionsOf, isFileAction, type Match, restricts, type Rule } from '../rule';
import type { Site } from '../site';
import type { FixableFinding, KeyPath, Note, YamlFile } from '../reading/yaml';

/** Where a rule is written. */
export interface RulePlace {
  yaml: YamlFile;
  at: KeyPath;
}

/** A layer without errors, and what is known of the place where it is to hold. */
export interface LayerFacts {
  layer: Layer;
  /** The layer, compiled with the built-in rules alone. */
  policy: Policy;
  level: Level;
  /** The rules of the layer's own files. A preset's are not among them. */
  places: Map<Rule, RulePlace>;
}

/** The rule at which the steps ran out, and those with too many pairs. */
interface Stops {
  work?: Rule;
  pairs: Rule[];
}

/** Comparing each target with each exception is cut off here. */
const MAX_PAIRS = 2500;
/** And looking for stricter rules here, in matches and comparisons for the whole layer. */
const MAX_WORK = 200_000;

const weightOf = (patterns: string[]): number =>
  patterns.reduce((sum, text) => sum + countAlternatives(text), 0);
const targetsOf = (rule: Rule): string[] => actionsOf(rule).flatMap((action) => rule[action] ?? []);
const named = ({ name, source }: Rule): string => `\`${name}\`${source ? ` (${source})` : ''}`;

/** Warnings about what rules mean together, and on this machine. A note follows where a search met its limit. */
export function lintRules(facts: LayerFacts): (FixableFinding | Note)[] {
  const { layer, policy, places } = facts;
  const { site } = policy;
  const coverage = new Coverage(policy);
  const stops: Stops = { pairs: [] };
  const warnings = [...places].flatMap(([rule, place]) => {
    const isComparable = weightOf(targetsOf(rule)) * weightOf(rule.except ?? []) <= MAX_PAIRS;
    const doubts = [
      ...neverDecides(rule, place, coverage),
      ...(isComparable ? idleExceptions(rule, place, site) : []),
      ...loosenedDefault(rule, place, layer, coverage),
      ...wideAllowances(rule, site),
      ...beyondLevel(rule, facts.level),
    ];
    if (!isComparable) stops.pairs.push(rule);
    if (coverage.gaveUp) stops.work ??= rule;
    return doubts.map(({ path, part, ...doubt }): FixableFinding => {
      const range = place.yaml.rangeOf([...place.at, ...path], part);
      return { file: place.yaml.file, range, severity: 'warning', ...doubt };
    });
  });
  return [...warnings, ...searchLimit(stops, places)];
}

/** One note for the layer, at the first rule that was not searched in full. */
function searchLimit({ work, pairs: [wide, ...more] }: Stops, places: Map<Rule, RulePlace>): Note[] {
  const [, place] = [...places].find(([rule]) => rule === work || rule === wide) ?? [];
  if (!place) return [];
  const others = more.length > 0 ? ` and ${more.length} more` : '';
  const message = [
    work &&
      `the search for \`never-decides\` and \`ask-loosens-default\` stopped at rule ${named(work)}, at its limit of ${MAX_WORK.toLocaleString('en')} steps`,
    wide &&
      `the search for \`idle-exception\` left out rule ${named(wide)}${others}, past its limit of ${MAX_PAIRS.toLocaleString('en')} pairs of a target and an exception in one rule`,
  ]
    .filter(Boolean)
    .join('; ');
  const range = place.yaml.rangeOf([...place.at, 'name']);
  return [{ file: place.yaml.file, range, severity: 'note', code: 'search-limit', message }];
}

export function alwaysRestricts({ effect, when, args, methods, origin }: Rule): boolean {
  if (origin === 'built-in') return effect === 'deny';
  return (effect === 'deny' || effect === 'ask') && !(when ?? args ?? methods);
}

function alwaysAllows({ rule: { effect, when, args, methods, origin }, guessed }: Match): boolean {
  return effect === 'allow' && origin !== 'built-in' && !guessed && !(when ?? args ?? methods);
}

function* neverDecides(rule: Rule, { yaml, at }: RulePlace, coverage: Coverage): Iterable<Doubt> {
  const doubt = (why: string): Doubt => ({
    code: 'never-decides',
    message: `this rule never decides what it names: ${why}`,
    path: ['name'],
    fix: removeItem(yaml, at, 'Remove this rule'),
  });
  const actions = actionsOf(rule);
  if (rule.except && actions.every((action) => rule[action]?.every((text) => rule.except?.includes(text)))) {
    return yield doubt('`except` takes all of it out');
  }
  if (rule.effect !== 'allow' && rule.effect !== 'ask') return;
  // What a rule gives still holds where another one asks.
  const gives = GIVING_KEYS.some((key) => rule[key]) || rule.label !== undefined;
  const beats = ({ rule: other, direct, guessed }: Match): boolean =>
    !guessed &&
    alwaysRestricts(other) &&
    (other.effect === 'deny' || (rule.effect === 'allow' && direct && !gives));

  const winners = new Set<string>();
  for (const action of actions) {
    for (const text of rule[action] ?? []) {
      const winner = coverage.ruleOver(action, text, beats, restricts(rule));
      if (!winner) return;
      winners.add(named(winner));
    }
  }
  const why = `the strictest rule wins, and that is ${[...winners].slice(0, 3).join(' or ')}`;
  const stillReads =
    rule.effect === 'allow' && rule.write?.some((text) => !coverage.ruleOver('read', text, beats));
  if (coverage.gaveUp) return;
  if (!stillReads) return yield doubt(why);
  yield {
    ...doubt(`${why}; it only allows reading`),
    fix: actions.length === 1 && !gives ? rewrite(yaml.rangeOf([...at, 'write'], 'key'), 'read') : undefined,
  };
}

/** Finds rules that cover all of a pattern. Where very many rules overlap, it gives up and finds none. */
class Coverage {
  /** Set once a question went unanswered, after which finding no rule means nothing. */
  gaveUp = false;
  private workLeft = MAX_WORK;

  constructor(private readonly policy: Policy) {}

  ruleOver(
    action: Action,
    text: string,
    counts: (match: Match) => boolean,
    isRestriction = false,
  ): Rule | undefined {
    const [first, ...rest] = this.mayGoOn() ? extremesOf(action, text, this.policy.site, isRestriction) : [];
    const rules = first ? this.matching(first).filter(counts) : [];
    if (rules.length === 0) return undefined;
    const others = rest.map(
      (access) =>
        new Set(
          this.matching(access)
            .filter(counts)
            .map(({ rule }) => rule),
        ),
    );
    return rules
      .map(({ rule }) => rule)
      .find(
        (rule) => others.every((matching) => matching.has(rule)) && this.leavesNothingOut(rule, action, text),
      );
  }

  private mayGoOn(): boolean {
    this.gaveUp = this.workLeft <= 0;
    return !this.gaveUp;
  }

  private matching(access: Access): Match[] {
    const matches = this.mayGoOn() ? this.policy.pool.rules.matches(access) : [];
    this.workLeft -= matches.length;
    return matches;
  }

  private leavesNothingOut({ origin, except = [] }: Rule, action: Action, text: string): boolean {
    // A preset's exceptions at any depth are not meant for what lies beneath a file such as `.env`.
    if (origin === 'preset' && isFileAction(action) && !/[*?]/.test(text.replace('**/', ''))) return true;
    if (this.workLeft > 0) this.workLeft -= weightOf(except) * weightOf([text]);
    return this.mayGoOn() && !except.some((other) => mayOverlap(action, text, other, this.policy.site));
  }
}

function* idleExceptions(rule: Rule, { yaml, at }: RulePlace, site: Site): Iterable<Doubt> {
  const [action] = actionsOf(rule);
  if (!action || !rule.except) return;
  const targets = targetsOf(rule);
  for (const [index, text] of rule.except.entries()) {
    if (targets.some((target) => mayOverlap(action, target, text, site))) continue;
    const advice = isFileAction(action)
      ? "; an exception starts at the workspace's root, as a target does"
      : '';
    yield {
      code: 'idle-exception',
      message: `\`${text}\` is outside all that this rule names, so it takes nothing out${advice}`,
      path: ['except', index],
      fix: removeItem(yaml, [...at, 'except', index], 'Remove this exception'),
    };
  }
}

function* loosenedDefault(
  rule: Rule,
  { yaml, at }: RulePlace,
  layer: Layer,
  coverage: Coverage,
): Iterable<Doubt> {
  // A file with no defaults at all is meant to be extended.
  if (rule.effect !== 'ask' || !ACTIONS.some((action) => layer.defaults[action])) return;
  // Inside what another rule allows, asking only tightens.
  const action = actionsOf(rule).find(
    (each) =>
      (statedDefault(layer, each)?.effect ?? 'deny') === 'deny' &&
      rule[each]?.some((text) => !coverage.ruleOver(each, text, alwaysAllows)),
  );
  if (!action || coverage.gaveUp) return;
  yield {
    code: 'ask-loosens-default',
    message: `the default for ${action} is deny, so this rule opens what it names to a review`,
    path: ['effect'],
    fix: GIVING_KEYS.some((key) => rule[key]) ? undefined : rewrite(yaml.rangeOf([...at, 'effect']), 'deny'),
  };
}
