import { type Dirent, readdirSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { type CompletionItem, CompletionItemKind } from 'vscode-languageserver/node';
import { PRESETS } from '../../../policy-schema/presets';
import type { RuleSpec } from '../../../policy-schema/schema';
import { commandGrant } from '../../policy/command-grants';
import { escapePath } from '../../policy/matching/path-pattern';
import { sentenceOf } from '../../policy/sentence';
import { escapeWildcard } from '../../policy/matching/wildcard';
import type { Action } from '../../protocol/decision';
import { analyse } from '../../shell/analyse';
import { expandHome } from '../../support/paths';
import { count, oneLine } from '../../support/text';
import { READY_PATTERNS } from '../../trace/redaction/secret-patterns';
import { hostOf } from '../../protocol/words/targets';
import type { PastAccess } from '../history';
import { code } from './markdown';
import { inheritedRules } from './navigation';
import type { OpenPolicyFile } from '../open-policies';
import { valueKindAt } from './value-kinds';

const MOST_OFFERS = 500;
/** Each past command has to be parsed, so only the latest accesses are used. */
const LATEST_ACCESSES = 5000;

export interface ValueRequest {
  page: OpenPolicyFile;
  /** The keys that lead to the cursor, such as `rules.when.agents`. */
  keys: string;
  /** The action of the rule or test around the cursor. */
  action: Action | undefined;
  typed: string;
  history(this: void): PastAccess[];
}

const plainItem = (label: string): CompletionItem => ({ label, kind: CompletionItemKind.Value });

function ruleItem(rule: RuleSpec): CompletionItem {
  const documentation = { kind: 'markdown', value: sentenceOf(rule, code) } as const;
  return { label: rule.name, kind: CompletionItemKind.Reference, documentation };
}

/** Returns the values that could stand at a place, beyond the format's own words. */
export function valuesFor({ page, keys, action, typed, history }: ValueRequest): CompletionItem[] {
  const { candidate, yaml } = page;
  if (keys === 'extends') {
    const files = folderEntries(dirname(yaml.file), typed, candidate, (name) => name).filter(
      ({ label, kind }) =>
        kind === CompletionItemKind.Folder ||
        (/\.ya?ml$/.test(label) && resolve(dirname(yaml.file), label) !== yaml.file),
    );
    return [...[...PRESETS.keys()].map(plainItem), ...files];
  }
  if (keys === 'disable') return inheritedRules(page).map(ruleItem);
  if (keys === 'trace.redact') return [...READY_PATTERNS.keys()].map(plainItem);
  if (keys === 'tests.rule')
    return [...candidate.layer.rules, ...(candidate.isValid ? [] : inheritedRules(page))].map(ruleItem);

  const kind = valueKindAt(keys, action);
  switch (kind) {
    case 'read':
    case 'write':
    case 'delete':
      // A rule holds patterns, in which some characters need escaping. A test holds plain paths.
      return folderEntries(
        candidate.workspace.root,
        typed,
        candidate,
        keys.startsWith('rules') ? escapePath : (name) => name,
      );
    case 'run':
    case 'net':
    case 'tool':
    case 'delegate':
      return valuesFromTraces(history(), (access) => (access.action === kind ? patternsOf(access) : []));
    case 'methods':
      return ['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE'].map(plainItem);
    case 'labels':
      return [...new Set(candidate.layer.rules.flatMap(({ label }) => label ?? []))].map(plainItem);
    case 'agent':
    case 'user':
    case 'task':
      return valuesFromTraces(history(), ({ call }) => [call[kind] ?? '']);
    case 'nothing':
      return [];
  }
}

function patternsOf(access: PastAccess): string[] {
  const { action, target } = access;
  if (action === 'net') return [hostOf(access) ?? ''];
  if (action !== 'run') return [escapeWildcard(target)];
  const analysis = analyse(target);
  const commands = 'limit' in analysis ? [] : analysis.commands.filter(({ needsNoRule }) => !needsNoRule);
  return commands.flatMap((command) => commandGrant(command) ?? []);
}

/** Offers the values that occur in past accesses, the most frequent first. */
function valuesFromTraces(
  accesses: PastAccess[],
  valuesOf: (access: PastAccess) => string[],
): CompletionItem[] {
  const counts = new Map<string, number>();
  for (const value of accesses.slice(-LATEST_ACCESSES).flatMap(valuesOf))
    counts.set(value, (counts.get(value) ?? 0) + 1);
  return [...counts]
    .filter(([value]) => value !== '' && value === oneLine(value) && !value.includes('[redacted]'))
    .sort((a, b) => b[1] - a[1])
    .slice(0, MOST_OFFERS)
    .map(([value, times]) => ({ ...plainItem(value), detail: `seen ${count(times, 'time')} in traces` }));
}

/** Offers the entries of the folder whose path has been typed so far. */
function folderEntries(
  base: string,
  typed: string,
  { surroundings }: OpenPolicyFile['candidate'],
  spell: (name: string) => string,
): CompletionItem[] {
  const folder = typed.slice(0, typed.lastIndexOf('/') + 1);
  const start = typed.slice(folder.length).toLowerCase();
  let found: Dirent[];
  try {
    found = readdirSync(resolve(base, expandHome(folder, surroundings.folders.home)), {
      withFileTypes: true,
    });
  } catch {
    // Half-typed text names no folder.
    return [];
  }
  return found
    .filter(({ name }) => name.toLowerCase().includes(start) && name === oneLine(name))
    .slice(0, MOST_OFFERS)
    .map((entry) => ({
      label: folder + spell(entry.name),
      kind: entry.isDirectory() ? CompletionItemKind.Folder : CompletionItemKind.File,
    }));
}
