import { isScalar } from 'yaml';
import type { PolicySpec, RuleSpec, TestSpec } from '../../policy-schema/schema';
import { type Action, ACTIONS } from '../protocol/decision';
import { BUILT_IN_PREFIX } from './built-in';
import { rewrite, scalarText } from './fixes';
import type { LayerName } from './parse';
import { patternProblem } from './patterns';
import { actionsOf, isFileAction } from './rule';
import type { KeyPath, YamlFile } from './yaml';

/** The keys that mean something in rules of one action only. */
const KEY_ACTIONS = {
  methods: 'net',
  private: 'net',
  args: 'tool',
  host: 'run',
  live: 'run',
  reveal: 'run',
  scope: 'delegate',
} as const;

/** A backslash in the middle of a name, where Windows would put one between two names. */
const FOLDER_BACKSLASH = /(?<=[^/\\])\\+(?=[*?._]|\{[^\\}]*\})/g;
/** One name that is meant at any depth: it has a wildcard, or is an environment file's. */
const ANY_DEPTH_NAME = /^(?!\*+$)[^/]*[*?][^/]*$|^\.env(\.[^/]+)?$/;

/** What the schema cannot say about one rule. */
export function checkRule(yaml: YamlFile, at: KeyPath, rule: RuleSpec): void {
  const error = (code: string, message: string, ...path: PropertyKey[]): void =>
    yaml.report(
      'error',
      code,
      message,
      yaml.rangeOf([...at, ...path], path.at(-1) === 'name' ? 'value' : 'key'),
    );
  const actions = actionsOf(rule);
  const [first, ...others] = actions;

  if (rule.name.startsWith(BUILT_IN_PREFIX)) {
    error(
      'reserved-name',
      `only Airlock's own rules have names that start with \`${BUILT_IN_PREFIX}\``,
      'name',
    );
  }
  if (!rule.effect && !rule.label) error('missing-key', 'a rule needs an `effect`, or a `label`', 'name');
  if (!first) {
    return error('no-target', 'a rule needs one of read, write, delete, run, net, tool and delegate', 'name');
  }
  const stranger = others.find((action) => !isFileAction(action));
  if (stranger) {
    return error('mixed-targets', `\`${first}\` and \`${stranger}\` need a rule each`, stranger);
  }
  for (const [key, action] of Object.entries(KEY_ACTIONS)) {
    if (key in rule && first !== action) error('misplaced-key', `\`${key}\` is for \`${action}\` rules`, key);
  }
  for (const key of ['ignored', 'own'] as const) {
    if (rule.when?.[key] === undefined || isFileAction(first)) continue;
    error('misplaced-key', `\`${key}\` is for rules on paths`, 'when', key);
  }
  for (const key of ['host', 'live', 'reveal', 'private', 'limit', 'scope'] as const) {
    if (!rule[key] || rule.effect === 'allow' || rule.effect === 'ask') continue;
    error('misplaced-key', `\`${key}\` is for \`allow\` and \`ask\` rules`, key);
  }
  if (rule.freeze && rule.effect !== 'deny') error('misplaced-key', '`freeze` is for `deny` rules', 'freeze');
  for (const action of ACTIONS) {
    for (const [index, text] of (rule.scope?.[action] ?? []).entries()) {
      const problem = patternProblem(action, text);
      if (problem)
        yaml.report('error', 'invalid-pattern', problem, yaml.rangeOf([...at, 'scope', action, index]));
    }
  }

  for (const key of [...actions, 'except', 'reveal'] as const) {
    // A mended pattern matches more than before.
    const widens = key === 'except' ? rule.effect !== 'allow' : rule.effect !== 'deny';
    for (const [index, text] of (rule[key] ?? []).entries()) {
      const problem =
        key === 'reveal' ? revealProblem(text) : patternProblem(key === 'except' ? first : key, text);
      const doubt =
        problem || key === 'reveal'
          ? null
          : doubtAbout(rule, first, text, key === 'except', () => isScalar(yaml.nodeAt([...at, key])));
      if (problem) {
        const range = yaml.rangeOf([...at, key, index]);
        const meant = mended(first, text);
        const fix =
          key === 'reveal' || patternProblem(first, meant)
            ? undefined
            : rewrite(range, scalarText(meant), widens);
        yaml.report('error', 'invalid-pattern', problem, range, fix);
      } else if (doubt) {
        const range = yaml.rangeOf([...at, key, index]);
        yaml.report(
          'warning',
          doubt.code,
          doubt.message,
          range,
          doubt.meant ? rewrite(range, doubt.meant, widens) : undefined,
        );
      }
    }
  }
}

/** What an invalid pattern probably stands for. */
function mended(action: Action, text: string): string {
  if (isFileAction(action)) return text.replaceAll('\\', '/');
  if (action === 'tool') return text.replace(/^mcp__(.+?)__/, '$1/');
  if (action !== 'net') return text;
  return /^[^:/]*[a-z]\//i.test(text) ? `https://${text}` : text.replace(/^\./, '*.').replace(/[?#].*/s, '');
}

function revealProblem(path: string): string | null {
  const isPlain = !/^(~?\/|[A-Za-z]:)|[*?{\\]|(^|\/)\.\.(\/|$)/.test(path);
  return isPlain ? null : '`reveal` names single files inside the workspace, without wildcards';
}

/** Patterns that are valid, but seldom mean what their author thinks. `meant` is YAML to put in their place. */
function doubtAbout(
  rule: RuleSpec,
  action: Action,
  text: string,
  isException: boolean,
  isAlone: () => boolean,
): { code: string; message: string; meant?: string } | null {
  if (action === 'run' && /[^\s\\]:\*$/.test(text) && !/\brun\b/.test(text)) {
    return {
      code: 'colon-star',
      message: 'a pattern covers further words by itself; `:*` matches only a colon',
      meant: scalarText(text.slice(0, -2)),
    };
  }
  if (/^[^{"']*, /.test(text)) {
    const items = text.split(/, +/).map(scalarText);
    return {
      code: 'missing-brackets',
      message: `this is one pattern; a list is written \`[${text}]\``,
      meant: isAlone() ? `[${items.join(', ')}]` : undefined,
    };
  }
  if (!isFileAction(action)) return null;
  if (text.startsWith('!')) {
    return {
      code: 'literal-negation',
      message: '`!` is a literal character; use `except` to take paths out',
    };
  }
  if (/^\$|^%\w+%/.test(text)) {
    const fromHome = text.replace(/^(\$HOME|\$\{HOME\}|%USERPROFILE%)(?=\/|$)/, '~');
    return {
      meant: fromHome === text ? undefined : scalarText(fromHome),
      code: 'literal-variable',
      message: 'variables are not expanded; `~/` starts at the home folder',
    };
  }
  const withSlashes = text.replace(FOLDER_BACKSLASH, '/');
  if (withSlashes !== text) {
    return {
      code: 'literal-backslash',
      message: '`\\` makes the next character an ordinary one; separate folders with `/`',
      meant: scalarText(withSlashes),
    };
  }
  if (rule.effect === 'deny' && !isException && ANY_DEPTH_NAME.test(text)) {
    const message = `\`${text}\` covers the workspace's top folder only; \`**/${text}\` covers every folder`;
    return { code: 'root-only-pattern', message, meant: scalarText(`**/${text}`) };
  }
  return null;
}

function checkSecrets(yaml: YamlFile, { secrets = [] }: PolicySpec, layer: LayerName): void {
  if (layer === 'workspace' && secrets.length > 0) {
    const message =
      "`secrets` reaches outside the workspace, so it belongs in the user's or the machine's policy";
    yaml.report('error', 'wrong-layer', message, yaml.rangeOf(['secrets'], 'key'));
  }
  for (const [index, { name, net }] of secrets.entries()) {
    const error = (code: string, message: string, ...path: PropertyKey[]): void =>
      yaml.report('error', code, message, yaml.rangeOf(['secrets', index, ...path]));
    if (secrets.findIndex((other) => other.name === name) < index) {
      error('duplicate-name', `another secret in this file is named \`${name}\``, 'name');
    }
    for (const [at, text] of net.entries()) {
      const problem = /^(\w+:\/\/)?\*(?!\.)|^[^/]*\/\d+$/.test(text)
        ? 'a secret needs hosts or URLs, not `*` or a range'
        : patternProblem('net', text);
      if (problem) error('invalid-pattern', problem, 'net', at);
    }
  }
}

export function checkTest(yaml: YamlFile, at: KeyPath, test: TestSpec): void {
  const [first, second] = ACTIONS.filter((action) => test[action] !== undefined);
  if (!first) {
    const message = 'a test needs one of read, write, delete, run, net, tool and delegate';
    yaml.report('error', 'no-target', message, yaml.rangeOf([...at, 'expect'], 'key'));
  } else if (second) {
    const message = `\`${first}\` and \`${second}\` need a test each`;
    yaml.report('error', 'mixed-targets', message, yaml.rangeOf([...at, second], 'key'));
  }
}

/** What the schema cannot say about the settings. */
export function checkSettings(yaml: YamlFile, spec: PolicySpec, layer: LayerName): void {
  const personal = [
    ['sandbox', 'sockets', spec.sandbox?.sockets],
    ['trace', 'keep', spec.trace?.keep],
    ['trace', 'size', spec.trace?.size],
    ['trace', 'otlp', spec.trace?.otlp],
  ] as const;
  for (const [section, key, value] of personal) {
    if (layer !== 'workspace' || value === undefined) continue;
    const message = `\`${section}.${key}\` reaches outside the workspace, so it belongs in the user's or the machine's policy`;
    yaml.report('error', 'wrong-layer', message, yaml.rangeOf([section, key], 'key'));
  }
  checkSecrets(yaml, spec, layer);
  for (const [index, source] of (spec.trace?.redact ?? []).entries()) {
    const problem = expressionProblem(source);
    const range = yaml.rangeOf(['trace', 'redact', index]);
    if (problem) {
      yaml.report('error', 'invalid-pattern', problem, range);
    } else if (repeatsAChoice(source)) {
      const message =
        'a repeated group that holds `|` or a repetition can be too slow, and is then cut short';
      yaml.report('warning', 'slow-expression', message, range);
    }
  }
}

function expressionProblem(source: string): string | null {
  try {
    new RegExp(source, /\\[pPu]\{/.test(source) ? 'u' : '');
    return null;
  } catch (error) {
    return error instanceof Error ? error.message : String(error);
  }
}

function repeatsAChoice(source: string): boolean {
  const plain = source.replace(/\\.|\[(?:\\.|[^\]\\])*\]/gs, 'x').replace(/\(\?/g, '(');
  const hasChoice = [false];
  for (const { 0: token, index } of plain.matchAll(/[()|*+?]|\{\d+,\d*\}/g)) {
    if (token === '(') {
      hasChoice.push(false);
    } else if (token !== ')' || hasChoice.pop()) {
      if (token === ')' && /^([*+]|\{\d+,\}|\{(\d+,)?\d\d)/.test(plain.slice(index + 1))) return true;
      hasChoice[hasChoice.length - 1] = true;
    }
  }
  return false;
}
