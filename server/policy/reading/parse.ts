// Validates one policy file. It reads the YAML, applies the schema, and shows each part of the file to the lints.
// What is wrong with a part, and how to fix it, is for the lints to say.
import { policySchema, type PolicySpec, ruleSchema, type RuleSpec } from '../../../policy-schema/schema';
import type { LayerName } from '../layer';
import { findAll, findFirst } from '../lints/run-lints';
import { actionsOf, leadingActionOf } from '../rule';
import { valueAt } from '../yaml/values';
import type { FixableFinding, KeyPath, YamlFile } from '../yaml/yaml-file';
import { readYamlFile } from './read-yaml';

export interface PolicyFile {
  /** This holds the positions and the findings. */
  yaml: YamlFile;
  /** This is null where the file does not have the format's shape. A file that has it may still have errors. */
  spec: PolicySpec | null;
}

const MAX_SHAPE_FINDINGS = 100;

/** This is the one validator. It never throws, and checks each well-formed rule even where others are not. */
export function parsePolicy(file: string, text: string, layerName: LayerName): PolicyFile {
  const yaml = readYamlFile(file, text);
  if (yaml.value === undefined) return { yaml, spec: null };
  const report = (findings: Iterable<FixableFinding>): void => {
    for (const finding of findings) yaml.findings.push(finding);
  };
  const root = withoutEmptySections(yaml.value ?? {});
  report(findFirst('uncheckedValue', file, { root }));
  if (yaml.findings.length > 0) return { yaml, spec: null };

  const { data: spec = null, error } = policySchema.safeParse(root);
  for (const issue of error?.issues.slice(0, MAX_SHAPE_FINDINGS) ?? []) {
    report(findFirst('schemaIssue', file, { yaml, issue, root, value: valueAt(root, issue.path) }));
  }
  const writtenRules = [valueAt(root, ['rules']) ?? []].flat();
  report(
    lintEachRule(yaml, spec?.rules ?? writtenRules.map((written) => ruleSchema.safeParse(written).data)),
  );
  for (const [index, test] of (spec?.tests ?? []).entries()) {
    report(findAll('test', file, { yaml, at: ['tests', index], test }));
  }
  if (spec) report(findAll('settings', file, { yaml, spec, layerName }));
  return { yaml, spec };
}

/** A rule that does not have the format's shape is undefined in `rules`. */
function* lintEachRule(yaml: YamlFile, rules: (RuleSpec | undefined)[]): Iterable<FixableFinding> {
  const allNames = new Set(rules.flatMap((rule) => rule?.name ?? []));
  const earlierNames = new Set<string>();
  for (const [index, rule] of rules.entries()) {
    if (!rule) continue;
    const at = ['rules', index];
    yield* findAll('rule', yaml.file, { yaml, at, rule, index, earlierNames, allNames });
    yield* lintEachPattern(yaml, at, rule);
    earlierNames.add(rule.name);
  }
}

function* lintEachPattern(yaml: YamlFile, ruleAt: KeyPath, rule: RuleSpec): Iterable<FixableFinding> {
  const action = leadingActionOf(rule);
  if (!action) return;
  for (const key of [...actionsOf(rule), 'except'] as const) {
    for (const [index, text] of (rule[key] ?? []).entries()) {
      const at = [...ruleAt, key, index];
      yield* findFirst('pattern', yaml.file, { yaml, at, rule, action, text, isException: key === 'except' });
    }
  }
}

/** A section whose lines are all comments counts as absent. */
function withoutEmptySections(value: unknown): unknown {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  const isEmpty = ([key, section]: [string, unknown]): boolean =>
    section === null && Object.hasOwn(policySchema.shape, key);
  return Object.fromEntries(Object.entries(value).filter((entry) => !isEmpty(entry)));
}
