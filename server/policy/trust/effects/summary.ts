// Puts the differences between two policies into sentences, for the person who is asked to trust the second.
import { type Action, isFileAction, type PolicyEffects } from '../../../protocol/decision';
import { mayOverlap } from '../../lints/overlap';
import { getOrCreate } from '../../matching/wildcard';
import type { Policy } from '../../policy';
import type { Rule } from '../../rule';
import type { Site } from '../../site';
import { quote } from '../../wording';
import { type Difference, DifferenceSearch } from './differences';
import type { EditedPattern } from './edited-patterns';
import { alternativesOf } from './samples';
import { describeSettings } from './setting-effects';
import type { Direction } from './treatment';

/** A list of what gets stricter is cut short here. A list of what gets looser never is. */
const MOST_LISTED = 8;

const EVERYTHING = /^(\*\*|\.)$/;

const WORDS: Record<Action, { verb: string; gerund: string; others: string }> = {
  read: { verb: 'read', gerund: 'Reading', others: 'files' },
  write: { verb: 'write', gerund: 'Writing', others: 'files' },
  delete: { verb: 'delete', gerund: 'Deleting', others: 'files' },
  run: { verb: 'run', gerund: 'Running', others: 'commands' },
  net: { verb: 'reach', gerund: 'Reaching', others: 'hosts' },
  tool: { verb: 'use', gerund: 'Using', others: 'tools' },
  delegate: { verb: 'delegate to', gerund: 'Delegating to', others: 'subagents' },
};

export function describeEffects(before: Policy, after: Policy): PolicyEffects {
  const search = new DifferenceSearch(before, after);
  const differences = withoutRepeats(search.differences);
  const spared = sparedParts(search, after.site);
  const sentences = (direction: Direction): string[] =>
    sentencesOf(
      differences.filter((one) => one.direction === direction),
      spared,
    );
  const { unfinished, idle } = describeRest(search, before, after);
  // Bulk must not be a way to have a policy pass as harmless.
  const mayLoosenMore = [...search.unfinished].some(({ mayLoosen }) => mayLoosen);
  const settings = describeSettings(before, after);
  return {
    loosens: [...sentences('looser'), ...settings.loosens, ...(mayLoosenMore ? unfinished : [])],
    tightens: [...sentences('stricter'), ...settings.tightens],
    alsoChanges: [
      ...(mayLoosenMore ? [] : unfinished),
      ...idle,
      ...sentences('neither'),
      ...settings.alsoChanges,
    ],
  };
}

/** Writing includes deleting, and a pattern that was edited in two rules is said once. */
function withoutRepeats(differences: Difference[]): Difference[] {
  const keyOf = ({ template, edited, alternative, other }: Difference, action: Action): string =>
    JSON.stringify([action, template, alternative, other, edited.rule === null]);
  const all = new Set(differences.map((one) => keyOf(one, one.action)));
  const saidAlone = (one: Difference): boolean =>
    one.other !== undefined &&
    alternativesOf(one.action, one.other).every((alternative) =>
      all.has(keyOf({ ...one, alternative, other: undefined }, one.action)),
    );
  const writes = differences.filter(({ action }) => action === 'write');
  const written = new Set(writes.map((one) => keyOf({ ...one, template: one.direction }, 'write')));
  // That a session may delete what it made itself adds nothing to its being let write there.
  const isPartOfWriting = (one: Difference): boolean =>
    all.has(keyOf(one, 'write')) ||
    (one.example.facts.own === true && written.has(keyOf({ ...one, template: one.direction }, 'write')));
  const major = new Set(differences.filter(({ isMinor }) => !isMinor).map(patternAndDirection));
  const isMinorBesideMore = (one: Difference): boolean =>
    one.isMinor === true && major.has(patternAndDirection(one));
  // Where a default changes, the many patterns of a preset that merely follow it need no mention.
  const changeOf = ({ action, template }: Difference): string => `${action} ${template}`;
  const byDefault = new Set(
    differences.filter((one) => !one.edited.rule && !one.other && !one.where).map(changeOf),
  );
  const followsDefault = (one: Difference): boolean =>
    byDefault.has(changeOf(one)) &&
    (one.other !== undefined || (one.edited.rule?.origin ?? 'file') !== 'file');
  return differences
    .filter((one) => !(one.action === 'delete' && isPartOfWriting(one)))
    .filter((one) => ![saidAlone, isMinorBesideMore, followsDefault].some((isRepeat) => isRepeat(one)));
}

const patternAndDirection = ({ alternative, direction }: Difference): string => `${direction} ${alternative}`;

/** Where a pattern for any folder meets one for a place, the sentence names the first "in" the second. */
function placeOf({ action, alternative, other, edited }: Difference): string | undefined {
  if (!isFileAction(action) || !other || !edited.rule || EVERYTHING.test(alternative)) return undefined;
  const [isAnywhere, isOtherAnywhere] = [alternative, other].map((text) => text.startsWith('**/'));
  return isAnywhere === isOtherAnywhere ? undefined : isAnywhere ? other : alternative;
}

/** What was denied and is now open comes first, and what only a grant would open comes last. */
function weightOf({ template, isMinor }: Difference): number {
  return isMinor ? 2 : template.startsWith('Agents could now {do}') ? 0 : 1;
}

type Spared = (edited: EditedPattern) => string[];

/** Where `src` takes the place of `src/lib`, or the other way round, nothing changes for that part of it. */
function sparedParts({ edited, differences }: DifferenceSearch, site: Site): Spared {
  const differing = new Set(differences.map((one) => one.edited));
  const quiet = new Map<string | undefined, EditedPattern[]>();
  for (const one of edited) if (!differing.has(one)) getOrCreate(quiet, one.rule?.key, () => []).push(one);
  return ({ rule, action, text, isAdded, isException }) => {
    const siblings = (rule && quiet.get(rule.key)) || [];
    return (siblings.length > MOST_LISTED ? [] : siblings)
      .filter((one) => one.action === action && one.isAdded !== isAdded && one.isException === isException)
      .filter(
        (one) => one.text !== text && !one.text.includes('{') && mayOverlap(action, text, one.text, site),
      )
      .map((one) => one.text);
  };
}

function sentencesOf(differences: Difference[], spared: Spared): string[] {
  const groups = new Map<string, Difference[]>();
  for (const one of differences.toSorted((a, b) => weightOf(a) - weightOf(b))) {
    const { template, action, condition, edited } = one;
    const where = placeOf(one) ?? one.where;
    getOrCreate(groups, JSON.stringify([template, action, where, condition, !edited.rule]), () => []).push(
      one,
    );
  }
  // What holds alike in many places is one sentence, which lists them.
  const sentences = new Map<string, { first: Difference; subjects: string[]; places: string[] }>();
  for (const group of groups.values()) {
    const [first] = group;
    if (!first) continue;
    const [place, subjects] = [placeOf(first), subjectsOf(group, spared)];
    const { template, action, condition, where, edited } = first;
    const key = [template, action, condition, subjects, place === undefined ? [where, !edited.rule] : null];
    const { places } = getOrCreate(sentences, JSON.stringify(key), () => ({ first, subjects, places: [] }));
    if (place !== undefined) places.push(quote(place));
  }
  return [...sentences.values()].map(({ first, subjects, places }) => {
    const { template, action, condition, direction } = first;
    const list = (all: string[]): string =>
      new Intl.ListFormat('en-GB').format(direction === 'stricter' ? shortened(all) : all);
    const where = places.length > 0 ? `in ${list(places)}` : first.where;
    const subject = [list(subjects), where].filter(Boolean).join(' ');
    const { verb, gerund } = WORDS[action];
    const sentence = template.replace(
      /\{(do|Doing)\}/,
      (mark) => `${mark === '{do}' ? verb : gerund} ${subject}`,
    );
    return `${sentence}${condition && `, ${condition}`}.`;
  });
}

function shortened(texts: string[]): string[] {
  if (texts.length <= MOST_LISTED + 1) return texts;
  return [...texts.slice(0, MOST_LISTED), `${texts.length - MOST_LISTED} more`];
}

/** A pattern is named as it is written, unless only some of its alternatives are affected. */
function subjectsOf(group: Difference[], spared: Spared): string[] {
  const affected = new Map<string, Set<string>>();
  const keyOf = ({ edited, other }: Difference): string => `${edited.text}\0${other}`;
  for (const one of group) getOrCreate(affected, keyOf(one), () => new Set()).add(one.alternative);
  const subjects = group.map((one) => {
    const { action, edited, alternative, other } = one;
    const isWhole = affected.get(keyOf(one))?.size === new Set(alternativesOf(action, edited.text)).size;
    const text = isWhole ? edited.text : alternative;
    if (other === undefined) {
      if (!edited.rule) return `${WORDS[action].others} that no rule names`;
      // The sample says in which folders.
      const name = quote(isFileAction(action) ? text.replace(/^\*\*\//, '') : text);
      const rest = spared(edited).map(quote).join(', ');
      return (EVERYTHING.test(text) ? `any ${WORDS[action].others}` : name) + (rest && ` (beyond ${rest})`);
    }
    if (!edited.rule || EVERYTHING.test(text) || (text === '*' && !isFileAction(action))) return quote(other);
    const place = placeOf(one);
    if (place !== undefined) return quote((place === other ? text : other).replace(/^\*\*\//, ''));
    return `what matches both ${quote(text)} and ${quote(other)}`;
  });
  return [...new Set(subjects)];
}

/** No edit goes unmentioned: these are the ones in which the search found nothing, or that it did not finish. */
function describeRest(
  { edited, differences, unfinished }: DifferenceSearch,
  before: Policy,
  after: Policy,
): { unfinished: string[]; idle: string[] } {
  const nameOf = (rule: Rule | null, action: Action): string =>
    rule ? `rule ${quote(rule.name)}` : `the default for ${action}`;
  const explained = new Set(differences.map((one) => nameOf(one.edited.rule, one.edited.action)));
  const skipped = new Set(
    [...unfinished]
      .filter(({ rule }) => rule?.origin !== 'built-in')
      .map(({ rule, action }) => nameOf(rule, action)),
  );
  const [old, next] = [before, after].map(({ allRules }) => new Set(allRules.map(({ name }) => name)));
  const idle = new Map<string, string>();
  for (const { rule, action } of edited) {
    const name = nameOf(rule, action);
    if (explained.has(name) || skipped.has(name) || rule?.origin === 'built-in') continue;
    const edit =
      rule && !old?.has(rule.name) ? 'Adding' : rule && !next?.has(rule.name) ? 'Dropping' : 'Changing';
    idle.set(name, `${edit} ${name} made no difference to any request that was tried.`);
  }
  const tooLarge = `The change is too large to compare in full, and may do more than is listed. Read the diff for ${new Intl.ListFormat('en-GB').format(shortened([...skipped]))}.`;
  return { unfinished: skipped.size > 0 ? [tooLarge] : [], idle: [...idle.values()] };
}
