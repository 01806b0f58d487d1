import { isScalar } from 'yaml';
import type { RuleSpec } from '../../../policy-schema/schema';
import { type Action, ACTIONS } from '../../protocol/decision';
import { rewrite, scalarText } from './fixes';
import { patternProblem } from '../matching/patterns';
import { actionsOf, isFileAction } from '../rule';
import type { KeyPath, YamlFile } from '../reading/yaml';

/** A backslash in the middle of a name, where Windows would put one between two names. */
const FOLDER_BACKSLASH = /(?<=[^/\\])\\+(?=[*?._]|\{[^\\}]*\})/g;
/** One name that is meant at any depth: it has a wildcard, or is an environment file's. */
const ANY_DEPTH_NAME = /^(?!\*+$)[^/]*[*?][^/]*$|^\.env(\.[^/]+)?$/;

/** Each pattern of a rule, by itself. All of the rule's targets are of the same kind as those of `action`. */
export function checkPatterns(yaml: YamlFile, at: KeyPath, rule: RuleSpec, action: Action): void {
  for (const key of ACTIONS) {
    for (const [index, text] of (rule.scope?.[key] ?? []).entries()) {
      const problem = patternProblem(key, text);
      if (problem)
        yaml.report('error', 'invalid-pattern', problem, yaml.rangeOf([...at, 'scope', key, index]));
    }
  }

  for (const key of [...actionsOf(rule), 'except'] as const) {
    // A mended pattern matches more than before.
    const widens = key === 'except' ? rule.effect !== 'allow' : rule.effect !== 'deny';
    const isAlone = (): boolean => isScalar(yaml.nodeAt([...at, key]));
    for (const [index, text] of (rule[key] ?? []).entries()) {
      const problem = patternProblem(action, text);
      const doubt = problem
        ? { code: 'invalid-pattern', message: problem, meant: validSpelling(action, text) }
        : doubtAbout(rule, action, text, key === 'except', isAlone);
      if (!doubt) continue;
      const range = yaml.rangeOf([...at, key, index]);
      const fix = doubt.meant ? rewrite(range, doubt.meant, widens) : undefined;
      yaml.report(problem ? 'error' : 'warning', doubt.code, doubt.message, range, fix);
    }
  }

  for (const [index, text] of (rule.reveal ?? []).entries()) {
    const problem = revealProblem(text);
    if (problem) yaml.report('error', 'invalid-pattern', problem, yaml.rangeOf([...at, 'reveal', index]));
  }
}

function validSpelling(action: Action, text: string): string | undefined {
  const meant = mended(action, text);
  return patternProblem(action, meant) ? undefined : scalarText(meant);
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
