// Finds what two policies decide differently. It makes up requests for each edited pattern, and has the engine judge
// them under both. So every difference comes with a request that shows it.
import { type Action, FILE_ACTIONS, isFileAction, STRICTNESS } from '../../../protocol/decision';
import { mayOverlap } from '../../lints/overlap';
import { countAlternatives } from '../../matching/path-pattern';
import { RuleSet } from '../../matching/rule-set';
import { getOrCreate } from '../../matching/wildcard';
import type { Policy } from '../../policy';
import type { Access, Rule } from '../../rule';
import { isConditional } from '../../rule-keys';
import {
  accessWith,
  askerWith,
  type Circumstance,
  circumstancesOf,
  describeCircumstances,
  type Dimension,
  dimensionsOf,
  type Facts,
  factsOf,
} from './circumstances';
import { type EditedPattern, editedPatterns, type WrittenPattern, writtenPatterns } from './edited-patterns';
import { alternativesOf, type Sample, samplesOf, samplesOfBoth } from './samples';
import { type Change, changesBetween, type Direction, treatmentOf } from './treatment';

/** The search judges at most this many requests and pairs of patterns. */
const MAX_STEPS = 30_000;

/** A request that very many rules match counts as several. */
const MATCHES_IN_A_STEP = 10;

export interface Difference extends Change {
  action: Action;
  edited: EditedPattern;
  /** The alternative of the edited pattern in which it shows. */
  alternative: string;
  /** Where it shows only in what the edited pattern shares with another, this is that other pattern. */
  other?: string;
  where?: string;
  /** The circumstances under which it shows, in words. This is empty where it always does. */
  condition: string;
  /** A request that shows it. */
  example: { access: Access; facts: Facts; isUnconfined?: boolean };
}

type Shown = Change & Pick<Difference, 'condition' | 'example'>;
type Found = Omit<Difference, 'edited' | 'alternative'>;

const kindOf = (action: Action): Action => (isFileAction(action) ? 'read' : action);

export class DifferenceSearch {
  readonly differences: Difference[] = [];
  readonly edited: EditedPattern[];
  /** The edited patterns that were not compared in full, because the steps ran out. */
  readonly unfinished = new Set<EditedPattern>();
  private stepsLeft = MAX_STEPS;
  /** The rules that depend on circumstances, indexed so that they match under any. */
  private readonly conditional: RuleSet;
  private readonly originals = new Map<Rule, Rule>();
  private readonly labelDirections = new Map<string, Direction>();
  /** The targets of the new policy's rules that could open something, by their kind of action. */
  private readonly openings = new Map<Action, WrittenPattern[]>();

  constructor(
    private readonly before: Policy,
    private readonly after: Policy,
  ) {
    for (const rule of new Set([...before.allRules, ...after.allRules])) {
      if (isConditional(rule) || rule.limit)
        this.originals.set({ ...rule, methods: undefined, args: undefined }, rule);
    }
    for (const rule of after.allRules) {
      if (rule.effect === 'deny' || rule.origin === 'built-in') continue;
      for (const pattern of writtenPatterns(rule))
        if (!pattern.isException) getOrCreate(this.openings, kindOf(pattern.action), () => []).push(pattern);
    }
    this.conditional = new RuleSet([...this.originals.keys()], after.site);
    this.edited = editedPatterns(before, after);

    // What may loosen is searched first, in case the steps run out.
    const ordered = [true, false].flatMap((may) => this.edited.filter(({ mayLoosen }) => mayLoosen === may));
    const parts = ordered.flatMap((edited) =>
      (this.step(edited) ? alternativesOf(edited.action, edited.text) : []).map((text) => ({
        edited,
        text,
        own: this.alone(edited, text),
      })),
    );
    for (const { edited, text, own } of parts)
      if (edited.mayLoosen || own.length === 0) this.withOthers(edited, text, own);
  }

  private alone(edited: EditedPattern, alternative: string): Found[] {
    const found = this.inEachAction(edited, (action) => samplesOf(action, alternative, this.after.site));
    for (const one of found) this.differences.push({ ...one, edited, alternative });
    return found;
  }

  /**
   * An edit may loosen only where another pattern holds too, as an exception does. The patterns of presets are many,
   * and are tried only where nothing else was found.
   */
  private withOthers(edited: EditedPattern, alternative: string, own: Found[]): void {
    if (!this.step(edited)) return;
    const { site } = this.after;
    const keyOf = ({ action, template }: Found): string => `${action} ${template}`;
    const isLooser = ({ direction, isMinor }: Found): boolean => direction === 'looser' && !isMinor;
    const said = new Set(own.map(keyOf));
    const tried = new Set([edited.text]);
    const others = this.patternsBeside(edited, alternative);
    this.stepsLeft -= others.length / MATCHES_IN_A_STEP;
    let hasLooser = own.some(isLooser);
    for (const isFirstRound of [true, false]) {
      if (!isFirstRound && (hasLooser || !edited.mayLoosen)) return;
      for (const { rule, text: other } of others) {
        const comesFirst = rule.origin === 'file' || rule.key === edited.rule?.key;
        if (comesFirst !== isFirstRound || tried.has(other)) continue;
        tried.add(other);
        if (!this.step(edited, countAlternatives(other))) return;
        if (!mayOverlap(edited.action, alternative, other, site)) continue;
        const found = this.inEachAction(edited, (action) =>
          alternativesOf(action, other).flatMap((text) => samplesOfBoth(action, alternative, text, site)),
        );
        for (const one of found) {
          const addsLittle = (one.direction === 'stricter' && own.length > 0) || (one.isMinor && hasLooser);
          if (addsLittle || said.has(keyOf(one))) continue;
          this.differences.push({ ...one, edited, alternative, other });
          hasLooser ||= isLooser(one);
        }
      }
    }
  }

  /** Returns the patterns inside which an edit could do more than it does elsewhere. */
  private patternsBeside(
    { action, rule, isException, isAdded }: EditedPattern,
    text: string,
  ): WrittenPattern[] {
    const accesses = (isFileAction(action) ? FILE_ACTIONS : [action])
      .flatMap((each) => samplesOf(each, text, this.after.site))
      .flatMap((sample) => sample.accesses);
    const sets = [this.before, this.after].flatMap(({ pool, ceiling }) => [pool.rules, ceiling?.rules ?? []]);
    const covering = [this.conditional, ...sets.flat()].flatMap((set) =>
      accesses.flatMap((it) => set.matches(it)),
    );
    const exceptions = [...new Set(covering.map((match) => match.rule))]
      .filter((each) => each.origin !== 'built-in' && each.key !== rule?.key)
      .flatMap(writtenPatterns)
      .filter((pattern) => pattern.isException);
    const targets =
      rule && isException ? writtenPatterns(rule).filter((pattern) => !pattern.isException) : [];
    // What a new rule opens, it opens without the help of another.
    const needsOpening = rule && (isException || !isAdded);
    return [...targets, ...exceptions, ...((needsOpening && this.openings.get(kindOf(action))) || [])];
  }

  /** A rule on one action on files can bear on the other two. */
  private inEachAction(edited: EditedPattern, samplesFor: (action: Action) => Sample[]): Found[] {
    const found: Found[] = [];
    for (const action of isFileAction(edited.action) && edited.rule ? FILE_ACTIONS : [edited.action]) {
      for (const { accesses, where, isUnconfined, isPrivate } of this.step(edited)
        ? samplesFor(action)
        : []) {
        const [first = [], ...rest] = accesses.map((access) => this.changesOf(edited, access, isUnconfined));
        for (const change of first) {
          if (!rest.every((others) => others.some(({ template }) => template === change.template))) continue;
          const isImplied = found.some((earlier) =>
            change.isMinor || isUnconfined
              ? earlier.direction === change.direction
              : earlier.template === change.template && earlier.action === action,
          );
          const opensPrivate = isPrivate && change.direction === 'looser' && edited.rule?.private;
          if (!isImplied || (opensPrivate && !change.isMinor)) found.push({ ...change, action, where });
        }
      }
    }
    return found;
  }

  /** `cost` is the steps that judging the access takes, under each circumstance. */
  private dimensionsFor(access: Access): { dimensions: Dimension[]; cost: number } {
    const rules = this.conditional.matches(access).flatMap(({ rule }) => this.originals.get(rule) ?? []);
    return { dimensions: dimensionsOf(rules), cost: 1 + rules.length / MATCHES_IN_A_STEP };
  }

  /** Says how gaining or losing a label changes the decisions on later requests. */
  private directionOfLabel(edited: EditedPattern, { name, isGained }: Required<Change>['label']): Direction {
    const { before, after } = this;
    const [had, has] = isGained ? [[], [name]] : [[name], []];
    const gainsOf = (access: Access): number[] => {
      const { dimensions, cost } = this.dimensionsFor(access);
      return circumstancesOf(dimensions).map((circumstance) => {
        const facts = factsOf(dimensions, circumstance);
        const strictness = (policy: Policy, labels: string[]): number =>
          STRICTNESS[treatmentOf(policy, accessWith(access, facts), askerWith({ ...facts, labels })).effect];
        return this.step(edited, cost) ? strictness(before, had) - strictness(after, has) : 0;
      });
    };
    return getOrCreate(this.labelDirections, `${isGained} ${name}`, () => {
      const gains = [...this.originals.values()]
        .filter(({ when }) => when?.labels?.includes(name))
        .flatMap(writtenPatterns)
        .flatMap(({ action, text }) =>
          alternativesOf(action, text).flatMap((one) => samplesOf(action, one, after.site)),
        )
        .flatMap(({ accesses }) => (this.step(edited) ? accesses.flatMap(gainsOf) : []));
      return gains.some((gain) => gain > 0)
        ? 'looser'
        : gains.some((gain) => gain < 0)
          ? 'stricter'
          : 'neither';
    });
  }

  private changesOf(edited: EditedPattern, plain: Access, isUnconfined?: boolean): Shown[] {
    if (!this.step(edited, 0)) return [];
    const { dimensions, cost } = this.dimensionsFor(plain);
    const shown = new Map<string, Omit<Shown, 'condition'> & { under: Circumstance[] }>();
    for (const circumstance of circumstancesOf(dimensions)) {
      if (!this.step(edited, cost)) break;
      const facts = factsOf(dimensions, circumstance);
      const [access, asker] = [accessWith(plain, facts), askerWith(facts)];
      const before = treatmentOf(this.before, access, asker, isUnconfined);
      const after = treatmentOf(this.after, access, asker, isUnconfined);
      this.stepsLeft -= (before.matched + after.matched) / MATCHES_IN_A_STEP;
      for (const change of changesBetween(before, after, this.after.site)) {
        if (change.label) change.direction = this.directionOfLabel(edited, change.label);
        const example = { access, facts, isUnconfined };
        getOrCreate(shown, change.template, () => ({ ...change, example, under: [] })).under.push(
          circumstance,
        );
      }
    }
    return [...shown.values()].map(({ under, ...change }) => ({
      ...change,
      condition: describeCircumstances(dimensions, under),
    }));
  }

  private step(edited: EditedPattern, amount = 1): boolean {
    this.stepsLeft -= amount;
    if (this.stepsLeft >= 0) return true;
    this.unfinished.add(edited);
    return false;
  }
}
