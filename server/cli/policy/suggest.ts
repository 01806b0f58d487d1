import { readFileSync, writeFileSync } from 'node:fs';
import { plainText } from '../../config/files';
import { applyEdits, ruleEdits } from '../../language/editing/edits';
import { History } from '../../language/history';
import { rejudge } from '../../language/replay';
import { describeSuggestion, suggestRules } from '../../language/new-rules/suggest';
import { Refusal } from '../../support/errors';
import { count } from '../../support/text';
import type { Query } from '../../trace/find';
import { printJson, say } from '../output';
import { printPolicyDiff, usableCandidate } from './candidates';

export type SuggestOptions = Query & { write?: boolean; json?: boolean };

export async function suggest(
  file: string | undefined,
  { write, json, ...query }: SuggestOptions,
): Promise<void> {
  const candidate = usableCandidate(file);
  if (write && !file && candidate.name !== 'workspace') {
    throw new Refusal('this workspace has no policy to add to; `airlock init` writes one, or name a file');
  }
  const { entry, workspace, surroundings } = candidate;
  const accesses = new History(surroundings.folders.state, workspace.root, query).accesses();
  const rules = suggestRules(candidate, await rejudge(candidate, candidate.inPlace(), accesses));
  if (rules.length === 0)
    return say('There is nothing to suggest: no approved review could be spared by a narrow rule.');

  const before = readFileSync(entry, 'utf8');
  if (plainText(before) !== candidate.layer.texts.get(entry))
    throw new Refusal('the policy has just changed; try again');
  const after = applyEdits(before, ruleEdits(candidate, entry, rules));
  if (json) rules.forEach(printJson);
  else printPolicyDiff(candidate.shown(entry), before, after);
  for (const rule of json ? [] : rules) say(describeSuggestion(rule));
  if (!write) return say(`Pass --write to add ${count(rules.length, 'rule')}.`);
  writeFileSync(entry, after);
  say(
    `Added ${count(rules.length, 'rule')}.${candidate.name === 'workspace' ? ' `airlock policy trust` puts the change in force.' : ''}`,
  );
}
