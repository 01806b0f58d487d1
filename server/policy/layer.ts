// A policy has up to three layers: the machine's, the user's and the workspace's. Each is one file together with
// all that it extends. `reading/layer.ts` loads one, and `policy.ts` compiles them together.
import type { PolicySpec } from '../../policy-schema/schema';
import type { Action, Effect } from '../protocol/decision';
import type { Rule } from './rule';
import type { FixableFinding } from './yaml/yaml-file';

export type LayerName = 'machine' | 'user' | 'workspace';

export type Defaults = Partial<Record<Action, { effect: Effect; source: string }>>;
export type Settings = Required<Pick<PolicySpec, 'sandbox' | 'secrets' | 'review' | 'trace'>>;

export interface Content extends Settings {
  rules: Rule[];
  defaults: Defaults;
}

/** One policy file together with all that it extends. */
export interface Layer extends Content {
  /** The text of each file and preset that was read, the first file first. */
  texts: Map<string, string>;
  findings: FixableFinding[];
}

/** What a layer states for an action. Where it is silent on `delete`, that follows `write`. */
export function statedDefault({ defaults }: Content, action: Action): Defaults[Action] {
  return defaults[action] ?? (action === 'delete' ? defaults.write : undefined);
}
