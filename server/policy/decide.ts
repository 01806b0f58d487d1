// Decides one access. It finds the rules that match and hold, takes the strictest or else the default, and lets a
// grant lift what may be lifted. Last it applies the machine's layer and the session's scopes, which nothing loosens.
import { type Decision, type Effect, RISKS, STRICTNESS } from '../protocol/decision';
import { HALT_RULE } from '../protocol/scope';
import { inTempFolder, TEMP_FOLDER_RULE } from './built-in';
import { dependsOnFile, holds } from './conditions';
import { withoutOverruledDependencyEdits } from './dependency-edits';
import { isPublic } from './matching/endpoint';
import { patternProblem } from './matching/patterns';
import type { Policy, Pool } from './policy';
import { decisionOfRoutine } from './routine';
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

/** Returns the strictest decision. Among equal effects the highest risk wins, and then the first. */
export function strictest<D extends Decision>(decisions: D[]): D {
  const weight = ({ effect, risk }: Decision): number =>
    STRICTNESS[effect] * RISKS.length + RISKS.indexOf(risk);
  return decisions.reduce((best, next) => (weight(next) > weight(best) ? next : best));
}

/** Makes a decision that no rule made. */
export function decisionWithoutRule(effect: Effect, reason: string, source: string | null = null): Decision {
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

  /** This is the denial that every access gets while the session is stopped or the policy is broken. */
  get failure(): Decision | null {
    if (this.asker.halt) return { ...decisionWithoutRule('deny', this.asker.halt), rule: HALT_RULE };
    const { broken } = this.policy;
    return (
      broken &&
      decisionWithoutRule(
        'deny',
        `Everything is denied until ${broken.source} is fixed: ${broken.message}`,
        broken.source,
      )
    );
  }

  /** `unconfined` means that a command would run with no sandbox. */
  decide(access: Access, unconfined = false): Outcome {
    const { failure, policy } = this;
    if (failure) return { decision: failure, matches: [], grantable: false, ceiling: 'deny' };

    const fallback = this.namingNearMiss(access, this.fallback(access, unconfined));
    const matches = this.matching(policy.pool, access, fallback);
    let decision = unlessRoutine(policy.pool, access, this.strictestOrDefault(matches, fallback), fallback);
    const beyondGrants = matches.filter(isBeyondGrants);
    const isDeniedByRule = decision.effect === 'deny' && decision !== fallback;
    if (decision.effect !== 'allow' && !isDeniedByRule && this.asker.grants.length > 0) {
      const [grant] = this.grants.matches(access);
      if (grant) decision = this.strictestOrDefault([grant, ...beyondGrants], fallback);
    }

    const machine = policy.ceiling && this.decideByMachineLayer(policy.ceiling, access);
    const isBuiltInDenial = matches.some(
      ({ rule, guessed }) => rule.origin === 'built-in' && rule.effect === 'deny' && !guessed,
    );
    const ceiling = isBuiltInDenial ? 'deny' : (machine?.decision.effect ?? 'allow');
    if (machine && ceiling !== 'allow') decision = strictest([decision, machine.decision]);
    const all = machine ? [...matches, ...machine.matches] : matches;
    // Of several denials, one that freezes must be the one on record.
    const freezing = all.find(({ rule, guessed }) => rule.freeze && !guessed);
    if (freezing) decision = this.decisionOfMatch(freezing) ?? decision;

    const outside = this.scopes.refusal(access);
    if (outside && !matches.some(isAllowance)) {
      if (decision.effect !== 'deny') decision = outside;
      return { decision, matches: all, grantable: false, ceiling: 'deny' };
    }
    return {
      decision,
      matches: all,
      grantable:
        decision.effect !== 'allow' && !isDeniedByRule && beyondGrants.length === 0 && ceiling === 'allow',
      ceiling,
    };
  }

  private decideByMachineLayer(ceiling: Pool, access: Access): Pick<Outcome, 'decision' | 'matches'> {
    // As a ceiling, a stated default holds everywhere, and an unstated one says nothing.
    const { effect = 'allow', source = null } = ceiling.defaults[access.action] ?? {};
    const reason = `No rule of this machine's policy matches, and its default for ${access.action} is ${effect}.`;
    const fallback = decisionWithoutRule(effect, reason, source);
    const matches = this.matching(ceiling, access, fallback);
    return {
      decision: unlessRoutine(ceiling, access, this.strictestOrDefault(matches, fallback), fallback),
      matches,
    };
  }

  private fallback(access: Access, unconfined: boolean): Decision {
    if (isFileAccess(access) && !isInside(this.policy.site, access.path)) {
      return decisionWithoutRule('deny', 'This is outside the workspace, and no rule opens it.');
    }
    if (access.action === 'net' && !isPublic(access.endpoint)) {
      return decisionWithoutRule(
        'deny',
        'This is not a public address, and no rule names it with this port.',
      );
    }
    const stated = this.policy.pool.defaults[access.action];
    if (!stated)
      return decisionWithoutRule(
        'deny',
        `No rule matches, and the policy has no default for ${access.action}.`,
      );
    if (access.action === 'run' && unconfined && stated.effect === 'allow') {
      return decisionWithoutRule(
        'ask',
        'No rule allows this command, and it would run without a sandbox.',
        stated.source,
      );
    }
    const reason = `No rule matches, and the default for ${access.action} is ${stated.effect}.`;
    return decisionWithoutRule(stated.effect, reason, stated.source);
  }

  /** To say that no rule names a host would mislead, where one does and leaves this request out. */
  private namingNearMiss(access: Access, fallback: Decision): Decision {
    if (access.action !== 'net' || fallback.effect === 'allow' || !access.endpoint.request) return fallback;
    const { method } = access.endpoint.request;
    const rule = this.policy.pool.rules.net
      .openingOtherRequests(access.endpoint)
      .find((one) => holds(one, access, this.asker));
    if (!rule) return fallback;
    const methods = rule.methods?.map((one) => one.toUpperCase());
    const limit =
      methods && !methods.includes(method)
        ? `only ${methods.join(' and ')} here, not ${method}`
        : 'only other addresses on this host';
    const rest =
      fallback.source === null ? 'No other rule opens this.' : `The default for net is ${fallback.effect}.`;
    return { ...fallback, reason: `Rule \`${rule.name}\` allows ${limit}. ${rest}` };
  }

  private matching({ rules }: Pool, access: Access, fallback: Decision): Match[] {
    const matches = rules.matches(access).filter(({ rule, direct }) => {
      // A rule that could not change the answer is skipped, since its condition would cost a question to git.
      const changesNothing = !direct && rule.effect === 'allow' && fallback.effect === 'allow' && !rule.label;
      return !(changesNothing && dependsOnFile(rule)) && holds(rule, access, this.asker);
    });
    if (isFileAccess(access) && inTempFolder(access.path, this.asker)) {
      matches.push({ rule: TEMP_FOLDER_RULE, direct: true });
    }
    return access.action === 'write' ? withoutOverruledDependencyEdits(matches) : matches;
  }

  private strictestOrDefault(matches: Match[], fallback: Decision): Decision {
    const decisions = matches.flatMap((match) => this.decisionOfMatch(match) ?? []);
    if (decisions.length === 0) return fallback;
    const decision = strictest(decisions);
    const isClosed = decision.effect === 'ask' && fallback.effect === 'deny' && !matches.some(opens);
    return isClosed ? fallback : decision;
  }

  private decisionOfMatch(match: Match): Decision | null {
    const { name, source, limit, risk, reason, effect: stated } = match.rule;
    if (!stated) return null;
    const decision = {
      ...decisionWithoutRule(match.guessed ? 'ask' : stated, '', source),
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

/** Where no rule decided, a routine change is allowed as such, so that no review shows it now or at a turn's end. */
function unlessRoutine({ routines }: Pool, access: Access, decision: Decision, fallback: Decision): Decision {
  const isLeftToDefault = decision === fallback && fallback.effect !== 'deny';
  return (isLeftToDefault && decisionOfRoutine(routines, access)) || decision;
}

/** Returns whether the match is of a built-in `allow` rule, which every scope covers. */
export function isAllowance({ rule }: Match): boolean {
  return rule.origin === 'built-in' && rule.effect === 'allow';
}

/** Returns whether the match is of a rule that no grant can lift. */
function isBeyondGrants({ rule }: Match): boolean {
  return rule.effect === 'deny' || (rule.effect === 'ask' && rule.risk === 'critical');
}

/** Returns whether the match can open what a default denies. */
function opens({ rule, direct }: Match): boolean {
  return (
    rule.effect === 'allow' ||
    (rule.effect === 'ask' && direct && rule.origin !== 'built-in' && !rule.untrusted)
  );
}

/** Returns whether the match counts against its rule's limit. Reading does not use up a limit on writing. */
export function isCounted({ rule, direct, guessed }: Match): boolean {
  return rule.limit !== undefined && !guessed && (direct || rule.effect !== 'allow');
}
