// These lints find patterns that cannot be read, and valid ones that seldom mean what their author thinks.
import { isScalar, isSeq } from 'yaml';
import { type Action, ACTIONS, isFileAction } from '../../../protocol/decision';
import { expandBraces } from '../../matching/path-pattern';
import { patternProblem } from '../../matching/patterns';
import { leadingActionOf } from '../../rule';
import { scalarText } from '../../yaml/values';
import { rewrite } from '../fixes';
import { respelledCommand } from '../idle/known-commands';
import { misreadingOf, withPlainCharacters } from '../idle/other-syntax';
import type { Lint, Problem, PolicyParts } from '../lint';

/** This matches a backslash in the middle of a name, where Windows would put one between two names. */
const FOLDER_BACKSLASH = /(?<=[^/\\])\\+(?=[*?._]|\{[^\\}]*\})/g;
/** A single name is probably meant at any depth if it has a wildcard, or is an environment file's. */
const ANY_DEPTH_NAME = /^(?!\*+$)[^/]*[*?][^/]*$|^\.env(\.[^/]+)?$/;

export const PATTERN_LINTS: Lint[] = [
  {
    code: 'invalid-pattern',
    severity: 'error',
    manual: 'Patterns',
    checks: {
      pattern(pattern) {
        const why = patternProblem(pattern.action, pattern.text);
        return why !== null && problemWith(pattern, why, validSpelling(pattern.action, pattern.text));
      },
      *rule({ yaml, at, rule }) {
        if (!leadingActionOf(rule)) return;
        for (const action of ACTIONS) {
          for (const [index, text] of (rule.scope?.[action] ?? []).entries()) {
            const message = patternProblem(action, text);
            if (message) yield { message, range: yaml.rangeOf([...at, 'scope', action, index]) };
          }
        }
        for (const [index, text] of (rule.reveal ?? []).entries()) {
          const message = revealProblem(text);
          if (message) yield { message, range: yaml.rangeOf([...at, 'reveal', index]) };
        }
      },
      *settings({ yaml, spec: { secrets = [], trace } }) {
        for (const [secretIndex, { net }] of secrets.entries()) {
          for (const [index, text] of net.entries()) {
            const message = /^(\w+:\/\/)?\*(?!\.)|^[^/]*\/\d+$/.test(text)
              ? 'a secret needs hosts or URLs, not `*` or a range'
              : patternProblem('net', text);
            if (message) yield { message, range: yaml.rangeOf(['secrets', secretIndex, 'net', index]) };
          }
        }
        for (const [index, source] of (trace?.redact ?? []).entries()) {
          const message = expressionProblem(source);
          if (message) yield { message, range: yaml.rangeOf(['trace', 'redact', index]) };
        }
      },
    },
  },
  {
    code: 'stray-character',
    severity: 'warning',
    manual: 'Patterns',
    checks: {
      pattern(pattern) {
        const plain = withPlainCharacters(pattern.action, pattern.text);
        const message =
          'this holds an invisible character, or a quotation mark or dash that is not the plain one';
        return plain !== pattern.text && problemWith(pattern, message, validOrNone(pattern.action, plain));
      },
    },
  },
  {
    code: 'other-syntax',
    severity: 'warning',
    manual: 'Patterns',
    checks: {
      pattern(pattern) {
        const found = misreadingOf(pattern.action, pattern.text);
        return found && problemWith(pattern, found.why, validOrNone(pattern.action, found.meant));
      },
    },
  },
  {
    code: 'literal-braces',
    severity: 'warning',
    manual: 'Patterns',
    checks: {
      pattern(pattern) {
        const { yaml, at, action, text } = pattern;
        const braced = action === 'net' ? text.replace(/^(\w+:\/\/[^/]*)\/.*/s, '$1') : text;
        if (isFileAction(action) || !/\{[^{}"':]*,[^{}"':]*\}/.test(braced)) return null;
        const items = expandBraces(text).map(scalarText);
        const list = yaml.nodeAt(at.slice(0, -1));
        const { character } = yaml.rangeOf(at).start;
        const between = isSeq(list) && !list.flow ? `\n${' '.repeat(Math.max(0, character - 2))}- ` : ', ';
        const replacement = isSeq(list) ? items.join(between) : `[${items.join(between)}]`;
        const canList = items.length <= 32 && (isSeq(list) || isScalar(list));
        return problemWith(
          pattern,
          'braces give alternatives only in a path; write a list',
          canList ? replacement : undefined,
        );
      },
    },
  },
  {
    code: 'colon-star',
    severity: 'warning',
    manual: 'Patterns',
    checks: {
      pattern(pattern) {
        const { action, text } = pattern;
        // A script's name may have a colon, as in `npm run test:*`.
        if (action !== 'run' || !/[^\s\\]:\*$/.test(text) || /\brun\b/.test(text)) return null;
        const message = 'a pattern covers further words by itself; `:*` matches only a colon';
        return problemWith(pattern, message, scalarText(text.slice(0, -2)));
      },
    },
  },
  {
    code: 'missing-brackets',
    severity: 'warning',
    manual: 'Patterns',
    checks: {
      pattern(pattern) {
        const { yaml, at, text } = pattern;
        // A command or a URL may well have a comma, though seldom before a space.
        const comma = pattern.action === 'run' || text.includes('://') ? /^[^{"']*, / : /^[^{"']*,./;
        if (!comma.test(text)) return null;
        const standsForList = isScalar(yaml.nodeAt(at.slice(0, -1)));
        const list = `[${text
          .split(text.includes(', ') ? /, +/ : ',')
          .map(scalarText)
          .join(', ')}]`;
        const message = `this is one pattern; a list is written \`[${text}]\``;
        return problemWith(pattern, message, standsForList ? list : undefined);
      },
    },
  },
  {
    code: 'literal-negation',
    severity: 'warning',
    manual: 'Patterns',
    checks: {
      pattern: (pattern) =>
        isFileAction(pattern.action) &&
        pattern.text.startsWith('!') &&
        problemWith(pattern, '`!` is a literal character; use `except` to take paths out'),
    },
  },
  {
    code: 'literal-variable',
    severity: 'warning',
    manual: 'Patterns',
    checks: {
      pattern(pattern) {
        const { action, text } = pattern;
        if (!isFileAction(action) || !/^\$|^%\w+%/.test(text)) return null;
        const fromHome = text.replace(/^(\$HOME|\$\{HOME\}|%USERPROFILE%)(?=\/|$)/, '~');
        const message = 'variables are not expanded; `~/` starts at the home folder';
        return problemWith(pattern, message, fromHome === text ? undefined : scalarText(fromHome));
      },
    },
  },
  {
    code: 'literal-backslash',
    severity: 'warning',
    manual: 'Patterns',
    checks: {
      pattern(pattern) {
        if (!isFileAction(pattern.action)) return null;
        const withSlashes = pattern.text.replace(FOLDER_BACKSLASH, '/');
        const message = '`\\` makes the next character an ordinary one; separate folders with `/`';
        return withSlashes !== pattern.text && problemWith(pattern, message, scalarText(withSlashes));
      },
    },
  },
  {
    code: 'root-only-pattern',
    severity: 'warning',
    manual: 'Patterns',
    checks: {
      pattern(pattern) {
        const { rule, action, text, isException } = pattern;
        if (!isFileAction(action) || rule.effect !== 'deny' || isException || !ANY_DEPTH_NAME.test(text))
          return null;
        const message = `\`${text}\` covers the workspace's top folder only; \`**/${text}\` covers every folder`;
        return problemWith(pattern, message, scalarText(`**/${text}`));
      },
    },
  },
  {
    code: 'misspelt-command',
    severity: 'warning',
    manual: 'Patterns',
    checks: {
      pattern(pattern) {
        const meant = pattern.action === 'run' && respelledCommand(pattern.text);
        return meant
          ? problemWith(pattern, `this looks mistyped; did you mean \`${meant}\`?`, scalarText(meant))
          : null;
      },
    },
  },
  {
    code: 'slow-expression',
    severity: 'warning',
    manual: 'Patterns',
    checks: {
      *settings({ yaml, spec }) {
        const message =
          'a repeated group that holds `|` or a repetition can be too slow, and is then cut short';
        for (const [index, source] of (spec.trace?.redact ?? []).entries()) {
          if (!expressionProblem(source) && repeatsAChoice(source))
            yield { message, range: yaml.rangeOf(['trace', 'redact', index]) };
        }
      },
    },
  },
];

/** `replacement` is the YAML that the fix puts in the pattern's place. */
function problemWith(
  { yaml, at, rule, isException }: PolicyParts['pattern'],
  message: string,
  replacement?: string,
): Problem {
  const range = yaml.rangeOf(at);
  // A corrected pattern matches more than before, which may let agents do more.
  const widens = rule.effect !== (isException ? 'allow' : 'deny');
  return { message, range, fix: replacement ? rewrite(range, replacement, widens) : undefined };
}

function validSpelling(action: Action, text: string): string | undefined {
  return validOrNone(action, likelyMeaning(action, withPlainCharacters(action, text)));
}

function validOrNone(action: Action, meant: string | undefined): string | undefined {
  return meant === undefined || patternProblem(action, meant) ? undefined : scalarText(meant);
}

/** Guesses what an invalid pattern stands for. */
function likelyMeaning(action: Action, text: string): string {
  if (isFileAction(action)) return text.replaceAll('\\', '/');
  if (action === 'tool') return text.replace(/^mcp__(.+?)__/, '$1/');
  if (action !== 'net') return text;
  if (/^(\w+\()?domain:/.test(text)) return text.replace(/^(\w+\()?domain:|\)$/g, '');
  return /^[^:/]*[a-z]\//i.test(text) ? `https://${text}` : text.replace(/^\./, '*.').replace(/[?#].*/s, '');
}

function revealProblem(path: string): string | null {
  const isPlain = !/^(~?\/|[A-Za-z]:)|[*?{\\]|(^|\/)\.\.(\/|$)/.test(path);
  return isPlain ? null : '`reveal` names single files inside the workspace, without wildcards';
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
