import { dirname, resolve } from 'node:path';
import { PRESET_PREFIX, PRESETS } from '../../../policy-schema/presets';
import type { PolicySpec } from '../../../policy-schema/schema';
import { ACTIONS, type Finding } from '../../protocol/decision';
import type { Content, Defaults, Layer, LayerName } from '../layer';
import { lazyConstant } from '../lazy-constant';
import { findAll, findFirst } from '../lints/run-lints';
import { didYouMean } from '../lints/spelling';
import { leadingActionOf, type Rule, ruleKey } from '../rule';
import { shownPath } from '../site';
import { type FixableFinding, START, type YamlFile } from '../yaml/yaml-file';
import { parsePolicy, type PolicyFile } from './parse';

const MAX_FILES = 32;

/** A file's text, or why there is none. */
export type ReadFile = (path: string) => string | { problem: string };

const PARSED_PRESETS = new Map(
  [...PRESETS].map(([name, text]) => [name, lazyConstant(() => parsePolicy(name, text, 'workspace'))]),
);

const emptyContent = (): Content => ({
  rules: [],
  defaults: {},
  sandbox: {},
  secrets: [],
  review: {},
  trace: {},
});

export function presetNamed(name: string): PolicyFile | undefined {
  return PARSED_PRESETS.get(name)?.();
}

export function errorsOf({ findings }: Layer): Finding[] {
  return findings.filter(({ severity }) => severity === 'error');
}

/**
 * `entry` is an absolute path or a preset. The sources of rules inside `root` are shown from there.
 * `parse` lets a caller keep what was parsed.
 */
export function loadLayer(
  entry: string,
  name: LayerName,
  root: string,
  read: ReadFile,
  parse = parsePolicy,
): Layer {
  const texts = new Map<string, string>();
  const findings: FixableFinding[] = [];
  const loaded = new Map<string, Content>();

  function open(file: string): PolicyFile | { problem: string } {
    const isPreset = file.startsWith(PRESET_PREFIX);
    const text = isPreset
      ? (PRESETS.get(file) ?? { problem: `there is no such preset${didYouMean(file, PRESETS.keys())}` })
      : read(file);
    if (typeof text !== 'string') return text;
    texts.set(file, text);
    return presetNamed(file) ?? parse(file, text, name);
  }

  function load({ yaml, spec }: PolicyFile): Content {
    const { file } = yaml;
    for (const finding of yaml.findings) findings.push(finding);
    let inherited = emptyContent();
    if (!spec) return inherited;

    for (const [index, target] of (spec.extends ?? []).entries()) {
      const path = target.startsWith(PRESET_PREFIX) ? target : resolve(dirname(file), target);
      const include = { target, range: yaml.rangeOf(['extends', index]) };
      if (texts.has(path)) {
        findings.push(...findAll('includedFile', file, { ...include, isBeingLoaded: !loaded.has(path) }));
      } else {
        const parent =
          texts.size < MAX_FILES ? open(path) : { problem: `a layer has at most ${MAX_FILES} files` };
        const whyUnread = 'problem' in parent ? parent.problem : undefined;
        findings.push(...findAll('includedFile', file, { ...include, whyUnread }));
        if (!('problem' in parent)) loaded.set(path, load(parent));
      }
      inherited = override(inherited, loaded.get(path) ?? emptyContent());
    }

    const inheritedNames = new Set(inherited.rules.map((rule) => rule.name));
    for (const [index, disabled] of (spec.disable ?? []).entries()) {
      const range = yaml.rangeOf(['disable', index]);
      findings.push(...findAll('inheritedName', file, { name: disabled, range, inheritedNames }));
    }
    const exceptions = new Map(Object.entries(spec.except ?? {}));
    for (const excepted of exceptions.keys()) {
      const range = yaml.rangeOf(['except', excepted], 'key');
      findings.push(...findAll('inheritedName', file, { name: excepted, range, inheritedNames }));
    }
    const rules = inherited.rules
      .filter((rule) => !spec.disable?.includes(rule.name))
      .map((rule) => withExceptions(rule, exceptions.get(rule.name) ?? [], yaml, findings));
    return override({ ...inherited, rules }, ownContent({ yaml, spec }, shownPath(root, file)));
  }

  const first = open(entry);
  if (!('problem' in first)) return { ...load(first), texts, findings };
  findings.push(...findAll('includedFile', entry, { target: null, range: START, whyUnread: first.problem }));
  return { ...emptyContent(), texts, findings };
}

/** A pattern can be checked only here, since the rule that it belongs to says how it is read. */
function withExceptions(rule: Rule, patterns: string[], yaml: YamlFile, findings: FixableFinding[]): Rule {
  const action = leadingActionOf(rule);
  if (!action || patterns.length === 0) return rule;
  for (const [index, text] of patterns.entries()) {
    const at = ['except', rule.name, index];
    findings.push(...findFirst('pattern', yaml.file, { yaml, at, rule, action, text, isException: true }));
  }
  return { ...rule, except: [...(rule.except ?? []), ...patterns] };
}

function ownContent({ yaml, spec }: PolicyFile & { spec: PolicySpec }, shown: string): Content {
  const sourceOf = (...path: PropertyKey[]): string => `${shown}:${yaml.rangeOf(path).start.line + 1}`;
  const origin = shown.startsWith(PRESET_PREFIX) && yaml.file === shown ? 'preset' : 'file';
  const defaults: Defaults = {};
  for (const action of ACTIONS) {
    const effect = spec.defaults?.[action];
    if (effect) defaults[action] = { effect, source: sourceOf('defaults', action) };
  }
  const rules = (spec.rules ?? []).map((rule, index): Rule => ({
    ...rule,
    origin,
    source: sourceOf('rules', index),
    key: ruleKey(shown, rule.name),
  }));
  return {
    rules,
    defaults,
    sandbox: spec.sandbox ?? {},
    secrets: spec.secrets ?? [],
    review: spec.review ?? {},
    trace: spec.trace ?? {},
  };
}

function override(base: Content, over: Content): Content {
  return {
    rules: [...new Set([...base.rules, ...over.rules])],
    defaults: { ...base.defaults, ...over.defaults },
    sandbox: { ...base.sandbox, ...over.sandbox, limits: { ...base.sandbox.limits, ...over.sandbox.limits } },
    secrets: [
      ...base.secrets.filter(({ name }) => !over.secrets.some((own) => own.name === name)),
      ...over.secrets,
    ],
    review: { ...base.review, ...over.review },
    trace: { ...base.trace, ...over.trace },
  };
}
