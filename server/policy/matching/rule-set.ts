import type { Action } from '../../protocol/decision';
import { CommandRules } from './command-rules';
import { NameRules } from './name-rules';
import { NetRules } from './net-rules';
import { PathRules } from './path-rules';
import type { Access, Match, Rule } from '../rule';
import type { EnforcedKeys, KeysLeftTo } from '../rule-keys';
import type { Site } from '../site';

/** The keys of a rule that the indexes in this folder enforce. */
export type MatchingKeys = EnforcedKeys<
  Action | 'except' | 'methods' | 'private' | 'args',
  KeysLeftTo<'matching'>
>;

/** Rules, indexed by their targets. */
export class RuleSet {
  readonly paths: PathRules;
  readonly net: NetRules;
  private readonly commands: CommandRules;
  private readonly names: Record<'tool' | 'delegate', NameRules>;

  constructor(rules: Rule[], site: Site) {
    this.paths = new PathRules(rules, site);
    this.net = new NetRules(rules);
    this.commands = new CommandRules(rules);
    this.names = { tool: new NameRules(rules, 'tool'), delegate: new NameRules(rules, 'delegate') };
  }

  /** Returns the rules whose targets match, whatever their conditions say. */
  matches(access: Access): Match[] {
    switch (access.action) {
      case 'run':
        return this.commands.matches(access.command);
      case 'net':
        return this.net.matches(access.endpoint);
      case 'tool':
      case 'delegate':
        return this.names[access.action].matches(access.name, access.args);
      default:
        return this.paths.matches(access);
    }
  }
}
