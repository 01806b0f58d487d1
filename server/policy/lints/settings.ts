import type { PolicySpec } from '../../../policy-schema/schema';
import type { LayerName } from '../reading/parse';
import { patternProblem } from '../matching/patterns';
import type { YamlFile } from '../reading/yaml';

/** What the schema cannot say about the settings. */
export function checkSettings(yaml: YamlFile, spec: PolicySpec, layer: LayerName): void {
  const personal = {
    'sandbox.sockets': spec.sandbox?.sockets,
    'trace.keep': spec.trace?.keep,
    'trace.size': spec.trace?.size,
    'trace.otlp': spec.trace?.otlp,
    secrets: spec.secrets?.[0],
  };
  for (const [key, value] of Object.entries(personal)) {
    if (layer !== 'workspace' || value === undefined) continue;
    const message = `\`${key}\` reaches outside the workspace, so it belongs in the user's or the machine's policy`;
    yaml.report('error', 'wrong-layer', message, yaml.rangeOf(key.split('.'), 'key'));
  }
  checkSecrets(yaml, spec);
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

function checkSecrets(yaml: YamlFile, { secrets = [] }: PolicySpec): void {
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
