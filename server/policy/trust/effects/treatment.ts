// All that a policy does with one request, and the ways in which two policies differ in that.
import { join } from 'node:path';
import {
  type Action,
  ACTIONS,
  type Audit,
  type Effect,
  type Scope,
  STRICTNESS,
} from '../../../protocol/decision';
import { describeScopes } from '../../../protocol/scope';
import { auditOf, recordsLess } from '../../audit';
import { Decider } from '../../decide';
import type { Policy } from '../../policy';
import type { Access, Asker } from '../../rule';
import { Scopes } from '../../scope';
import type { Site } from '../../site';
import { quote } from '../../wording';
import { RECORDED } from '../audit-changes';
import { samplesOf } from './samples';

export type Direction = 'looser' | 'stricter' | 'neither';

export interface Treatment {
  effect: Effect;
  grantable: boolean;
  freezes: boolean;
  host: boolean;
  live: boolean;
  /** The hidden files that a command is given. */
  reveal: string[];
  labels: string[];
  scopes: Scope[];
  audit: Audit;
  /** How many rules, revealed files and patterns of scopes it involves, which is what it costs to compare. */
  matched: number;
}

export interface Change {
  direction: Direction;
  /** A sentence, in which `{do}` stands for a text such as "write `src`", and `{Doing}` for "Writing `src`". */
  template: string;
  /** This is set for a change that is not worth a sentence beside another in its direction. */
  isMinor?: boolean;
  /** The label that a session gains or loses. */
  label?: { name: string; isGained: boolean };
}

export function treatmentOf(policy: Policy, access: Access, asker: Asker, isUnconfined = false): Treatment {
  const decider = new Decider(policy, asker);
  const { decision, matches, grantable } = decider.decide(access, isUnconfined);
  const rules = matches.filter(({ guessed, loose }) => !guessed && !loose).map(({ rule }) => rule);
  const hostRules = rules.filter(({ host }) => host);
  const isKeptIn =
    hostRules.length > 0 &&
    policy.hostCeilings.some((own) => !hostRules.some((it) => own.rules.includes(it)));
  const isRefused = isKeptIn || (isUnconfined && policy.requiredLevel !== 'checked');
  const effect = isRefused ? 'deny' : decision.effect;
  const applied = effect === 'deny' ? [] : rules;
  const isRevealed = (file: string, isPersonal: boolean): boolean => {
    const path = join(policy.site.root, file);
    const read = decider.decide({ action: 'read', path, aliases: [], isFolder: false, ignored: () => null });
    const isUsersDenial = read.matches.some(
      ({ rule }) => rule.effect === 'deny' && rule.origin === 'file' && policy.personalRules.has(rule),
    );
    return read.ceiling === 'allow' && (isPersonal || !isUsersDenial);
  };
  return {
    matched:
      matches.length +
      applied.flatMap(({ reveal, scope }) => [reveal ?? [], Object.values(scope ?? {})].flat(2)).length,
    effect,
    grantable: grantable && !isRefused,
    freezes: rules.some(({ freeze }) => freeze),
    host: applied.some(({ host }) => host),
    live: applied.some(({ live }) => live),
    reveal: applied.flatMap((rule) =>
      (rule.reveal ?? []).filter((file) => isRevealed(file, policy.personalRules.has(rule))),
    ),
    labels: applied.flatMap(({ label }) => label ?? []),
    scopes: applied.flatMap(({ scope }) => scope ?? []),
    audit: (policy.lowersAudit && auditOf(policy, asker, access)) || 'full',
  };
}

const EFFECT_CHANGES: Record<string, string> = {
  'deny allow': 'Agents could now {do}',
  'deny ask': 'Agents could now ask to {do}',
  'ask allow': '{Doing} no longer asks',
  'allow ask': '{Doing} now asks',
  'allow deny': 'Agents can no longer {do}',
  'ask deny': 'Agents can no longer {do}',
};

const looser = (template: string): Change => ({ direction: 'looser', template });
const stricter = (template: string): Change => ({ direction: 'stricter', template });
const missingFrom = (all: string[], some: string[]): string[] => some.filter((one) => !all.includes(one));

export function* changesBetween(before: Treatment, after: Treatment, site: Site): Iterable<Change> {
  const template = EFFECT_CHANGES[`${before.effect} ${after.effect}`];
  if (template) {
    yield (STRICTNESS[after.effect] < STRICTNESS[before.effect] ? looser : stricter)(template);
  } else if (after.grantable !== before.grantable) {
    const change = after.grantable
      ? looser('A grant could now let agents {do}')
      : stricter('A grant can no longer let agents {do}');
    yield { ...change, isMinor: true };
  }
  if (after.freezes && !before.freezes) yield stricter('Trying to {do} now freezes the session');
  if (before.freezes && !after.freezes) yield looser('Trying to {do} no longer freezes the session');
  if (after.audit !== before.audit) {
    const recorded = `Traces would hold ${RECORDED[after.audit]} where agents {do}`;
    yield (recordsLess(after.audit, before.audit) ? looser : stricter)(recorded);
  }
  if (after.effect === 'deny') return;

  const may = after.effect === 'ask' ? 'ask to ' : '';
  if (after.host && !before.host)
    yield looser(`Agents could now ${may}{do} outside the sandbox, with your credentials`);
  if (before.host && !after.host) yield stricter('{Doing} now stays in the sandbox');
  if (after.live && !before.live) yield looser(`Agents could now ${may}{do} with no time limit`);
  if (before.live && !after.live) yield stricter('{Doing} now has a time limit');
  for (const file of missingFrom(before.reveal, after.reveal))
    yield looser(`{Doing} now reveals ${quote(file)}`);
  for (const file of missingFrom(after.reveal, before.reveal))
    yield stricter(`{Doing} no longer reveals ${quote(file)}`);
  // Whether a label opens or closes something is up to the rules that depend on it.
  for (const name of [
    ...missingFrom(before.labels, after.labels),
    ...missingFrom(after.labels, before.labels),
  ]) {
    const isGained = after.labels.includes(name);
    const template = `{Doing} ${isGained ? 'now' : 'no longer'} labels the session ${quote(name)}`;
    yield { direction: 'neither', template, label: { name, isGained } };
  }
  if (before.effect !== 'deny') yield* scopeChanges(before.scopes, after.scopes, site);
}

function* scopeChanges(before: Scope[], after: Scope[], site: Site): Iterable<Change> {
  const [old, next] = [describeScopes(before), describeScopes(after)];
  if (old === next) return;
  const reachesFurther = (wide: Scope[], narrow: Scope[]): boolean => {
    const [inWide, inNarrow] = [new Scopes(wide, site), new Scopes(narrow, site)];
    const patterns = (action: Action): string[] => ['*', ...wide.flatMap((scope) => scope[action] ?? [])];
    return ACTIONS.flatMap((action) => patterns(action).flatMap((text) => samplesOf(action, text, site)))
      .flatMap(({ accesses }) => accesses)
      .some((access) => !inWide.refusal(access) && inNarrow.refusal(access));
  };
  const template =
    after.length === 0
      ? `{Doing} no longer confines the subagent to ${quote(old)}`
      : `{Doing} now confines the subagent to ${quote(next)}${old && `, in place of ${quote(old)}`}`;
  if (reachesFurther(after, before)) yield looser(template);
  else yield { direction: reachesFurther(before, after) ? 'stricter' : 'neither', template };
}
