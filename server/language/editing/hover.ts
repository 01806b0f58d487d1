import type { Hover } from 'vscode-languageserver/node';
import { ruleSchema, type RuleSpec } from '../../../policy-schema/schema';
import { shapeAt } from '../../policy/yaml/format-shape';
import { patternProblem } from '../../policy/matching/patterns';
import { actionsOf } from '../../policy/rule';
import { sentenceOf } from '../../policy/sentence';
import { count } from '../../support/text';
import { code } from './markdown';
import { filesMatching } from './matching-files';
import { inheritedRules } from './navigation';
import type { OpenPolicyFile } from '../open-policies';
import { runTests } from '../policy-tests';
import { indexIn, keysOf, type KeyOrValue, keyOrValueAt } from './key-or-value';
import { valueKindAt } from './value-kinds';
import { FILE_ACTIONS } from '../../protocol/decision';

const MOST_FILES = 12;

export async function hover(page: OpenPolicyFile, offset: number): Promise<Hover | null> {
  const spot = keyOrValueAt(page.yaml, offset);
  const value = spot && (await explain(page, spot));
  return value
    ? { contents: { kind: 'markdown', value }, range: page.yaml.span(spot.node.range ?? []) }
    : null;
}

async function explain(page: OpenPolicyFile, spot: KeyOrValue): Promise<string | undefined> {
  const { path, part, text } = spot;
  const keys = keysOf(path);
  const meaning = shapeAt(path)?.description;
  if (keys === 'rules.name') return describeRule(ruleAt(page, indexIn(path))) ?? meaning;
  if (part === 'key') return meaning && `${code(text)}: ${meaning}`;
  if (keys === 'disable') return describeRule(inheritedRules(page).find(({ name }) => name === text));
  if (keys === 'tests.rule')
    return describeRule(page.candidate.layer.rules.find(({ name }) => name === text));
  if (path[0] === 'tests') return describeTest(page, indexIn(path));
  if (path[0] !== 'rules') return meaning;
  const rule = ruleAt(page, indexIn(path));
  const kind = valueKindAt(keys, rule && actionsOf(rule)[0]);
  const isPath = FILE_ACTIONS.some((action) => action === kind);
  return isPath ? describeMatches(page, text) : describeRule(rule);
}

/** Parses the rule by itself if need be, because it can be whole while its neighbour is half typed. */
function ruleAt({ yaml, spec }: OpenPolicyFile, index: number): RuleSpec | undefined {
  const written = [(yaml.value as { rules?: unknown } | null | undefined)?.rules].flat()[index];
  return spec?.rules?.[index] ?? ruleSchema.safeParse(written).data;
}

function describeRule(rule: RuleSpec | undefined): string | undefined {
  return rule && sentenceOf(rule, code);
}

function describeTest({ candidate, yaml }: OpenPolicyFile, index: number): string | undefined {
  const result = candidate.isValid
    ? runTests(candidate).find((each) => each.yaml === yaml && each.index === index)
    : null;
  if (!result) return undefined;
  const { passed, effect, rule, source } = result;
  const decider = rule === null ? 'the default' : `rule ${code(rule)}`;
  return `${passed ? 'Passes' : 'Fails'}: the decision is ${effect}, by ${decider}${source ? ` at ${code(source)}` : ''}.`;
}

async function describeMatches({ candidate }: OpenPolicyFile, pattern: string): Promise<string | undefined> {
  if (pattern === '' || patternProblem('read', pattern)) return undefined;
  const { files, isAll } = await filesMatching(pattern, candidate.site);
  if (files.length === 0 && isAll) {
    return /^[~/]/.test(pattern)
      ? 'This is outside the workspace.'
      : 'No file of the workspace matches this now.';
  }
  const listed = files.slice(0, MOST_FILES).map((file) => `- ${code(file)}`);
  const more =
    files.length > MOST_FILES ? [`- and ${(files.length - MOST_FILES).toLocaleString('en')} more`] : [];
  return [
    `Matches ${isAll ? '' : 'at least '}${count(files.length, 'file')} now:\n`,
    ...listed,
    ...more,
  ].join('\n');
}
