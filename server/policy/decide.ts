import { type Decision, type Effect, RISKS, STRICTNESS } from '../protocol/decision';
import { HALT_RULE } from '../protocol/scope';
import { inTempFolder, TEMP_FOLDER_RULE } from './built-in';
import { dependsOnFile, holds } from './conditions';
import { withoutOverruledDependencyEdits } from './dependency-edits';
import { isPublic } from './matching/endpoint';
import { patternProblem } from './matching/patterns';
import type { Policy, Pool } from './policy';
import { type Access, type Asker, isFileAccess, type Match, type Rule } from './rule';
import { RuleSet } from './matching/rule-set';
import type { EnforcedKeys, KeysLeftTo } from './rule-keys';
import { Scopes } from './scope';
import { isInside } from './site';

/** The keys of a rule that the decider enforces. */
export type DecisionKeys = EnforcedKeys<
  'name' | 'effect' | 'reason' | 'risk' | 'limit' | 'when' | 'freeze',
  KeysLeftTo<'decision'>
>;

const VERBS: Record<Effect, string> = { allow: 'allows', ask: 'asks before', deny: 'denies' };

export interface Outcome {
  decision: Decision;
  /** The rules of every layer that match and hold. */
  matches: Match[];
  /** Whether a grant would make it `allow`. */
  grantable: boolean;
  /** What the built-in denials, the scope and the machine layer say, which nothing loosens. */
  ceiling: Effect;
}

/** The first of the strictest decisions; among equal effects, that of the highest risk. */
export function strictest<D extends Decision>(decisions: D[]): D {
  const weight = ({ effect, risk }: Decision): number =>
    STRICTNESS[effect] * RISKS.length + RISKS.indexOf(risk);
  return decisions.reduce((best, next) => (weight(next) > weight(best) ? next : best));
}

/** A decision that no rule made. */
export function unruled(effect: Effect, reason: string, source: string | null = null): Decision {
  return { effect, rule: null, source, reason, risk: effect === 'allow' ? 'low' : 'medium' };
}

/** Decides accesses for one asker under one policy. */
export class Decider {
  readonly scopes: Scopes;
  private grantRules?: RuleSet;

  constructor(
    readonly policy: Policy,
    readonly asker: Asker,
  ) {
    this.scopes = new Scopes(asker.scopes ?? [], policy.site);
  }

  /** The asker's grants, as `allow` rules. */
  get grants(): RuleSet {
    return (this.grantRules ??= new RuleSet(
      this.asker.grants
        .filter(({ action, pattern }) => patternProblem(action, pattern) === null)
        .map(({ id, action, pattern }): Rule => {
          const reason = `A person granted ${action} \`${pattern}\`.`;
          return {
            name: id,
            key: id,
            source: null,
            origin: 'grant',
            effect: 'allow',
            [action]: [pattern],
            reason,
          };
        }),
      this.policy.site,
    ));
  }

  /** The denial of everything, where the session is stopped or the policy is broken. */
  get failure(): Decision | null {
    if (this.asker.halt) return { ...unruled('deny', this.asker.halt), rule: HALT_RULE };
    const { broken } = this.policy;
    return (
      broken &&
      unruled(
        'deny',
        `Everything is denied until ${broken.source} is fixed: ${broken.message}`,
        broken.source,
      )
    );
  }

  /** `unconfined`: no sandbox stands behind a command. */
  decide(access: Access, unconfined = false): Outcome {
    const { failure, policy } = this;
    if (failure) return { decision: failure, matches: [], grantable: false, ceiling: 'deny' };

    const fallback = this.fallback(access, unconfined);
    const matches = this.matching(policy.pool, access, fallback);
    let decision = this.weigh(matches, fallback);
    const firm = matches.filter(isFirm);
    const isDeniedByRule = decision.effect === 'deny' && decision !== fallback;
    if (decision.effect !== 'allow' && !isDeniedByRule && this.asker.grants.length > 0) {
      const [grant] = this.grants.matches(access);
      if (grant) decision = this.weigh([grant, ...firm], fallback);
    }

    const machine = policy.ceiling && this.machineSays(policy.ceiling, access);
    const isBuiltInDenial = matches.some(
      ({ rule, guessed }) => rule.origin === 'built-in' && rule.effect === 'deny' && !guessed,
    );
    const ceiling = isBuiltInDenial ? 'deny' : (machine?.decision.effect ?? 'allow');
    if (machine && ceiling !== 'allow') decision = strictest([decision, machine.decision]);
    const all = machine ? [...matches, ...machine.matches] : matches;
    // Of several denials, one that freezes must be the one on record.
    const freezing = all.find(({ rule, guessed }) => rule.freeze && !guessed);
    if (freezing) decision = this.ruling(freezing) ?? decision;

    const outside = this.scopes.refusal(access);
    if (outside && !matches.some(isAllowance)) {
      if (decision.effect !== 'deny') decision = outside;
      return { decision, matches: all, grantable: false, ceiling: 'deny' };
    }
    return {
      decision,
      matches: all,
      grantable: decision.effect !== 'allow' && !isDeniedByRule && firm.length === 0 && ceiling === 'allow',
      ceiling,
    };
  }

  private machineSays(ceiling: Pool, access: Access): Pick<Outcome, 'decision' | 'matches'> {
    // As a ceiling, a stated default holds everywhere, and an unstated one says nothing.
    const { effect = 'allow', source = null } = ceiling.defaults[access.action] ?? {};
    const reason = `No rule of this machine's policy matches, and its default for ${access.action} is ${effect}.`;
    const fallback = unruled(effect, reason, source);
    const matches = this.matching(ceiling, access, fallback);
    return { decision: this.weigh(matches, fallback), matches };
  }

  private fallback(access: Access, unconfined: boolean): Decision {
    if (isFileAccess(access) && !isInside(this.policy.site, access.path)) {
      return unruled('deny', 'This is outside the workspace, and no rule opens it.');
    }
    if (access.action === 'net' && !isPublic(access.endpoint)) {
      return unruled('deny', 'This is not a public address, and no rule names it with this port.');
    }
    const stated = this.policy.pool.defaults[access.action];
    if (!stated)
      return unruled('deny', `No rule matches, and the policy has no default for ${access.action}.`);
    if (access.action === 'run' && unconfined && stated.effect === 'allow') {
      return unruled(
        'ask',
        'No rule allows this command, and it would run without a sandbox.',
        stated.source,
      );
    }
    const reason = `No rule matches, and the default for ${access.action} is ${stated.effect}.`;
    return unruled(stated.effect, reason, stated.source);
  }

  private matching({ rules }: Pool, access: Access, fallback: Decision): Match[] {
    const matches = rules.matches(access).filter(({ rule, direct }) => {
      // Spares a question to git that could change nothing.
      const isMoot = !direct && rule.effect === 'allow' && fallback.effect === 'allow' && !rule.label;
      return !(isMoot && dependsOnFile(rule)) && holds(rule, access, this.asker);
    });
    if (isFileAccess(access) && inTempFolder(access.path, this.asker)) {
      matches.push({ rule: TEMP_FOLDER_RULE, direct: true });
    }
    return access.action === 'write' ? withoutOverruledDependencyEdits(matches) : matches;
  }

  private weigh(matches: Match[], fallback: Decision): Decision {
    const decisions = matches.flatMap((match) => this.ruling(match) ?? []);
    if (decisions.length === 0) return fallback;
    const decision = strictest(decisions);
    const isClosed = decision.effect === 'ask' && fallback.effect === 'deny' && !matches.some(opens);
    return isClosed ? fallback : decision;
  }

  private ruling(match: Match): Decision | null {
    const { name, source, limit, risk, reason, effect: stated } = match.rule;
    if (!stated) return null;
    const decision = {
      ...unruled(match.guessed ? 'ask' : stated, '', source),
      rule: name,
      ...(risk && { risk }),
    };
    if (match.guessed) {
      decision.reason = `A word of this command cannot be known, and it could be what rule \`${name}\` ${VERBS[stated]}.`;
    } else if (limit && isCounted(match) && this.asker.used(match.rule.key, limit.per) >= limit.count) {
      decision.effect = 'deny';
      decision.reason = `Rule \`${name}\` has reached its limit of ${limit.count}/${limit.per}.`;
    } else {
      decision.reason = reason ?? `Rule \`${name}\` ${VERBS[stated]} this.`;
    }
    return decision;
  }
}

/** Whether it is one of the built-in allowances, which every scope covers. */
export function isAllowance({ rule }: Match): boolean {
  return rule.origin === 'built-in' && rule.effect === 'allow';
}

/** Whether no grant lifts what it says. */
function isFirm({ rule }: Match): boolean {
  return rule.effect === 'deny' || (rule.effect === 'ask' && rule.risk === 'critical');
}

/** Whether it can open what a default denies. */
function opens({ rule, direct }: Match): boolean {
  return (
    rule.effect === 'allow' ||
    (rule.effect === 'ask' && direct && rule.origin !== 'built-in' && !rule.untrusted)
  );
}

/** Whether it counts against its rule's limit. Reading does not use up a limit on writing. */
export function isCounted({ rule, direct, guessed }: Match): boolean {
  return rule.limit !== undefined && !guessed && (direct || rule.effect !== 'allow');
}
