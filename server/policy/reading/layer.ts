import { dirname, resolve } from 'node:path';
import { PRESET_PREFIX, PRESETS } from '../../../policy-schema/presets';
import type { PolicySpec } from '../../../policy-schema/schema';
import { type Action, ACTIONS, type Effect, type Finding } from '../../protocol/decision';
import { BUILT_IN_PREFIX } from '../built-in';
import { respell } from '../lints/fixes';
import { type LayerName, parsePolicy, type PolicyFile } from './parse';
import { type Rule, ruleKey } from '../rule';
import { shownPath } from '../site';
import { didYouMean } from '../lints/spelling';
import { obtain } from '../matching/wildcard';
import { type FixableFinding, type KeyPath, START } from './yaml';

const MAX_FILES = 32;

export type Defaults = Partial<Record<Action, { effect: Effect; source: string }>>;
export type Settings = Required<Pick<PolicySpec, 'sandbox' | 'secrets' | 'review' | 'trace'>>;

interface Content extends Settings {
  rules: Rule[];
  defaults: Defaults;
}

/** One policy file together with all that it extends. */
export interface Layer extends Content {
  /** The text of each file and preset that was read, the first file first. */
  texts: Map<string, string>;
  findings: FixableFinding[];
}

/** A file's text, or why there is none. */
export type ReadFile = (path: string) => string | { problem: string };

const parsedPresets = new Map<string, PolicyFile>();
const emptyContent = (): Content => ({
  rules: [],
  defaults: {},
  sandbox: {},
  secrets: [],
  review: {},
  trace: {},
});

export function parsePreset(name: string, text: string): PolicyFile {
  return obtain(parsedPresets, name, () => parsePolicy(name, text, 'workspace'));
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
    return isPreset ? parsePreset(file, text) : parse(file, text, name);
  }

  function load({ yaml, spec }: PolicyFile): Content {
    const { file } = yaml;
    function report(
      severity: Finding['severity'],
      code: string,
      message: string,
      path: KeyPath,
      typed = '',
      known: Iterable<string> = [],
    ): void {
      const range = yaml.rangeOf(path);
      const fix = respell(range, typed, known, path[0] === 'disable');
      findings.push({ file, range, severity, code, message, ...(fix && { fix }) });
    }
    for (const finding of yaml.findings) findings.push(finding);
    let inherited = emptyContent();
    if (!spec) return inherited;

    for (const [index, target] of (spec.extends ?? []).entries()) {
      const path = target.startsWith(PRESET_PREFIX) ? target : resolve(dirname(file), target);
      const fail = (code: string, why: string): void =>
        report(
          'error',
          code,
          `cannot extend \`${target}\`: ${why}`,
          ['extends', index],
          target,
          PRESETS.keys(),
        );
      if (!texts.has(path)) {
        const parent =
          texts.size < MAX_FILES ? open(path) : { problem: `a layer has at most ${MAX_FILES} files` };
        if ('problem' in parent) fail('unreadable-file', parent.problem);
        else loaded.set(path, load(parent));
      } else if (!loaded.has(path)) {
        fail('extends-cycle', 'that leads back to this file');
      }
      inherited = override(inherited, loaded.get(path) ?? emptyContent());
    }

    const names = new Set(inherited.rules.map((rule) => rule.name));
    for (const [index, disabled] of (spec.disable ?? []).entries()) {
      if (disabled.startsWith(BUILT_IN_PREFIX)) {
        report('error', 'built-in-rule', 'a built-in rule cannot be disabled', ['disable', index]);
      } else if (!names.has(disabled)) {
        const message = `no inherited rule is named \`${disabled}\`${didYouMean(disabled, names)}`;
        report('warning', 'unknown-rule', message, ['disable', index], disabled, names);
      }
    }
    const rules = inherited.rules.filter((rule) => !spec.disable?.includes(rule.name));
    return override({ ...inherited, rules }, ownContent({ yaml, spec }, shownPath(root, file)));
  }

  const first = open(entry);
  if (!('problem' in first)) return { ...load(first), texts, findings };
  findings.push({
    file: entry,
    range: START,
    severity: 'error',
    code: 'unreadable-file',
    message: first.problem,
  });
  return { ...emptyContent(), texts, findings };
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

/** What a layer states for an action. Where it is silent on `delete`, that follows `write`. */
export function statedDefault({ defaults }: Content, action: Action): Defaults[Action] {
  return defaults[action] ?? (action === 'delete' ? defaults.write : undefined);
}
