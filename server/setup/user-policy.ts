// Adds rules and variables to the user's own policy, keeping its comments, its line endings and the user's changes.
import { readFileSync, realpathSync } from 'node:fs';
import { type Document, isMap, isSeq, parseDocument, YAMLSeq } from 'yaml';
import type { RuleSpec } from '../../policy-schema/schema';
import { userPolicyPath } from '../config/files';
import { NEW_USER_POLICY } from '../config/starter';
import type { PlannedEdit } from '../protocol/status';
import { Refusal, unlessMissing } from '../support/errors';
import type { Folders } from '../support/folders';

const TARGETS = ['read', 'write', 'net', 'tool'] as const;
const LISTS = [...TARGETS, 'except'] as const;

export interface Additions {
  purpose: string;
  rules: RuleSpec[];
  /** Names for `sandbox.env`. */
  variables?: string[];
}

/** A single value may stand for a list. */
const asList = (node: unknown): YAMLSeq =>
  isSeq(node) ? node : Object.assign(new YAMLSeq(), { items: node ? [node] : [] });

/** Adds the rule, or its missing patterns to the rule of that name. Returns whether it added anything. */
function addRule(document: Document, rule: RuleSpec): boolean {
  const rules = asList(document.get('rules'));
  const known = rules.items.filter(isMap).find((item) => item.get('name') === rule.name);
  const missing = (key: (typeof LISTS)[number]): string[] => {
    const listed = asList(known?.get(key)).toJSON();
    return (rule[key] ?? []).filter((pattern) => !listed.includes(pattern));
  };
  // A rule whose effect the user has changed is left alone.
  if (TARGETS.flatMap(missing).length === 0 || (known && known.get('effect') !== rule.effect)) return false;
  if (!known) {
    const methods = rule.methods && document.createNode(rule.methods, { flow: true });
    rules.items.push(document.createNode({ ...rule, methods }));
  }
  for (const key of LISTS) {
    if (!known || missing(key).length === 0) continue;
    const list = asList(known.get(key));
    list.items.push(...missing(key));
    known.set(key, list);
  }
  rules.flow = false;
  document.set('rules', rules);
  return true;
}

function addVariables(document: Document, names: string[]): boolean {
  const list = asList(document.getIn(['sandbox', 'env']));
  const listed = list.toJSON();
  const missing = names.filter((name) => !listed.includes(name));
  if (missing.length === 0) return false;
  list.items.push(...missing);
  if (!isMap(document.get('sandbox'))) document.set('sandbox', document.createNode({}));
  document.setIn(['sandbox', 'env'], list);
  return true;
}

/** Plans one edit of the user's own policy for all of these. Gives null where it would add nothing. */
export function planUserPolicy(folders: Folders, wanted: Additions[]): PlannedEdit | null {
  if (wanted.length === 0) return null;
  const named = userPolicyPath(folders);
  const path = unlessMissing(() => realpathSync(named)) ?? named;
  const before = unlessMissing(() => readFileSync(path, 'utf8')) ?? null;
  const document = parseDocument(before ?? NEW_USER_POLICY);
  if (document.errors.length > 0 || !isMap(document.contents)) {
    throw new Refusal(`${path} has errors; \`airlock policy lint\` shows them`);
  }
  const purposes = wanted.flatMap(({ purpose, rules, variables = [] }) => {
    const added = [...rules.map((rule) => addRule(document, rule)), addVariables(document, variables)];
    return added.includes(true) ? [purpose] : [];
  });
  if (purposes.length === 0) return null;

  const text = document.toString({ lineWidth: 0, flowCollectionPadding: false });
  const after =
    (before?.startsWith('\uFEFF') ? '\uFEFF' : '') +
    (before?.includes('\r\n') ? text.replace(/\r?\n/g, '\r\n') : text);
  return { path, purpose: purposes.join('. '), before, after };
}
