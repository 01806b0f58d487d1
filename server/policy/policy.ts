// Compiles the layers into one policy. The user's and the workspace's rules are pooled with the built-in ones, and the
// strictest match wins. The machine's layer is judged apart, as a ceiling on what the pool decides.
import { createHash } from 'node:crypto';
import { ACTIONS, type Finding, STRICTNESS } from '../protocol/decision';
import { builtInRules } from './built-in';
import { dependencyEditsRule } from './dependency-edits';
import { type Defaults, type Layer, statedDefault } from './layer';
import { restrictionsOf } from './trust/restrictions';
import { routinesOf } from './routine';
import { lowersAudit, type Routine, type Rule } from './rule';
import { RuleSet } from './matching/rule-set';
import { joinSettings, type PolicySettings } from './settings';
import { shownPath, type Site } from './site';

/** Rules that are judged together, with the defaults that stand behind them. */
export interface Pool {
  rules: RuleSet;
  defaults: Defaults;
  /** The kinds of change that a default which asks lets through. */
  routines: Routine[];
}

/** Every layer, compiled for one workspace. */
export interface Policy extends PolicySettings {
  hash: string;
  /** The text of each file and preset, by the name that a rule's `source` gives it. */
  texts: { file: string; text: string }[];
  site: Site;
  /** The built-in rules, the user's and the workspace's. */
  pool: Pool;
  /** The machine layer. */
  ceiling: Pool | null;
  /** The machine's and the user's layer, where they require a sandbox. Only their own `host` rules let a command out. */
  hostCeilings: { layer: 'machine' | 'user'; rules: Rule[] }[];
  /** The rules of the machine's and the user's layer. No workspace's `reveal` lifts a denial that a person wrote there. */
  personalRules: ReadonlySet<Rule>;
  /** Every layer's rules, and the built-in ones. */
  allRules: Rule[];
  /** Every layer's rules on the network, from which a sandbox's ports and trust are set up. */
  netRules: Rule[];
  /** Every layer's rules that freeze a session. */
  freezing: Rule[];
  /** Whether any rule could have less than everything recorded. */
  lowersAudit: boolean;
  /** This is set where a layer has no good version, so that everything is denied. */
  broken: { source: string; message: string } | null;
}

export interface Layers {
  machine?: Layer;
  user?: Layer;
  workspace?: Layer;
  /** Workspace content that nobody has trusted. It can only make things stricter. */
  untrusted?: Layer;
  broken?: Finding;
}

export function compilePolicy({ machine, user, workspace, untrusted, broken }: Layers, site: Site): Policy {
  const builtIn = builtInRules(
    site,
    [machine, user].flatMap((layer) => layer?.secrets ?? []),
  );
  const own = [user, workspace].filter((layer) => layer !== undefined);
  const pooled = own.length === 0 && machine ? [machine] : own;

  const defaults: Defaults = {};
  const ceilingDefaults: Defaults = {};
  for (const action of ACTIONS) {
    const stated = pooled.flatMap((layer) => statedDefault(layer, action) ?? []);
    stated.sort((a, b) => STRICTNESS[b.effect] - STRICTNESS[a.effect]);
    ceilingDefaults[action] = machine && statedDefault(machine, action);
    defaults[action] = stated[0] ?? ceilingDefaults[action];
  }

  const written = [...pooled.flatMap((layer) => layer.rules), ...restrictionsOf(untrusted?.rules ?? [])];
  const hasPreset = written.some(({ origin }) => origin === 'preset');
  const rules = [...builtIn, ...(hasPreset ? [dependencyEditsRule(site)] : []), ...written];
  const allowances = builtIn.filter(({ effect }) => effect === 'allow');
  const everyRule = [...new Set([...rules, ...(machine?.rules ?? [])])];
  const texts = [machine, user, workspace, untrusted].map((layer) => layer && [...layer.texts.values()]);
  return {
    ...joinSettings(machine ? [machine, ...own] : own),
    hash: createHash('sha256')
      .update(JSON.stringify([texts, !!broken]))
      .digest('hex'),
    texts: [machine, user, workspace, untrusted]
      .flatMap((layer) => [...(layer?.texts ?? [])])
      .map(([file, text]) => ({ file: shownPath(site.root, file), text })),
    site,
    pool: {
      rules: new RuleSet(rules, site),
      defaults,
      routines: routinesOf(pooled.flatMap((layer) => layer.rules)),
    },
    ceiling: machine
      ? {
          rules: new RuleSet([...allowances, ...machine.rules], site),
          defaults: ceilingDefaults,
          routines: routinesOf(machine.rules),
        }
      : null,
    hostCeilings: [...hostCeilingOf('machine', machine), ...hostCeilingOf('user', user)],
    personalRules: new Set([machine, user].flatMap((layer) => layer?.rules ?? [])),
    allRules: everyRule,
    netRules: everyRule.filter(({ net }) => net),
    freezing: everyRule.filter(({ freeze }) => freeze),
    lowersAudit: everyRule.some(lowersAudit),
    broken: broken
      ? {
          source: `${shownPath(site.root, broken.file)}:${broken.range.start.line + 1}`,
          message: broken.message,
        }
      : null,
  };
}

function hostCeilingOf(name: 'machine' | 'user', layer: Layer | undefined): Policy['hostCeilings'] {
  if (!layer || (layer.sandbox.require ?? 'checked') === 'checked') return [];
  return [{ layer: name, rules: layer.rules.filter(({ host }) => host) }];
}
