// These lints find text that cannot be read as one YAML document, or that would cost too much to read.
import { isAlias, isCollection, isMap, isScalar } from 'yaml';
import { ACTIONS } from '../../../protocol/decision';
import { countAlternatives } from '../../matching/path-pattern';
import { MAX_ALIAS_USES, MAX_DEPTH, MAX_POLICY_BYTES } from '../../yaml/limits';
import { valueAt } from '../../yaml/values';
import { type Fix, START, type YamlFile } from '../../yaml/yaml-file';
import { type Lint, type Problem, TOO_MANY_ALIASES } from '../lint';

const MAX_ITEMS = 5000;
const MAX_PATTERNS = 20_000;

const TOO_DEEP = 'values are nested too deeply';
const REPEATS_TOO_MUCH = 'aliases repeat too much';
const QUOTE_ADVICE = 'put quotes around a value that starts with `*` or `!`';
const SYNTAX_ADVICE: Record<string, string> = {
  MULTIPLE_DOCS: 'a policy file holds one YAML document; remove this `---`',
  BAD_DQ_ESCAPE: 'inside double quotes `\\` starts an escape; use single quotes',
};

export const YAML_LINTS: Lint[] = [
  {
    code: 'too-large',
    severity: 'error',
    manual: 'YAML',
    checks: {
      text: ({ text }) => Buffer.byteLength(text) > MAX_POLICY_BYTES && atMost('1 MiB'),
      uncheckedValue({ root }) {
        const section = ['rules', 'tests'].find((name) => [valueAt(root, [name])].flat().length > MAX_ITEMS);
        if (section) return atMost(`${MAX_ITEMS} ${section}`);
        const exceptions = Object.values(valueAt(root, ['except']) ?? {}).map((except: unknown) => ({
          except,
        }));
        const rules = [valueAt(root, ['rules']) ?? [], exceptions].flat();
        return (
          hasTooManyPatterns(rules) && atMost(`${MAX_PATTERNS} patterns, counting the alternatives in braces`)
        );
      },
    },
  },
  {
    code: 'encoding',
    severity: 'error',
    manual: 'YAML',
    checks: {
      text: ({ text }) =>
        /[\0\uFFFD]/.test(text) && { message: 'this is not UTF-8 text; save it as UTF-8', range: START },
    },
  },
  {
    code: 'too-deep',
    severity: 'error',
    manual: 'YAML',
    checks: {
      text: ({ text }) => /([-?] +){100}| {500}/.test(text) && { message: TOO_DEEP, range: START },
      openingBracket: ({ depth }) => depth > MAX_DEPTH && { message: TOO_DEEP, range: START },
      yamlNode: ({ yaml, node, ancestors }) =>
        isCollection(node) &&
        ancestors.length > MAX_DEPTH && { message: TOO_DEEP, range: yaml.span(node.range ?? []) },
    },
  },
  {
    code: 'duplicate-key',
    severity: 'error',
    manual: 'YAML',
    checks: {
      yamlNode({ yaml, node }) {
        if (!isMap(node)) return null;
        const seen = new Set<string | undefined>();
        for (const { key } of node.items) {
          if (!isScalar(key)) continue;
          if (seen.has(key.source))
            return { message: 'this key is given twice', range: yaml.span(key.range ?? []) };
          seen.add(key.source);
        }
        return null;
      },
    },
  },
  {
    code: 'needs-quotes',
    severity: 'error',
    manual: 'YAML',
    checks: {
      yamlNode: ({ yaml, node, anchored }) =>
        isAlias(node) &&
        !anchored && {
          message: `no anchor has this name; ${QUOTE_ADVICE}`,
          range: yaml.span(node.range ?? []),
          fix: putInQuotes(yaml, node.range?.[0] ?? 0),
        },
      parserError: ({ yaml, code, offsets }) =>
        code === 'TAG_RESOLVE_FAILED' && {
          message: QUOTE_ADVICE,
          range: yaml.span(offsets),
          fix: putInQuotes(yaml, offsets[0] ?? 0),
        },
    },
  },
  {
    code: 'too-many-aliases',
    severity: 'error',
    manual: 'YAML',
    checks: {
      yamlNode: ({ yaml, node, ancestors, anchored, aliasCount }) =>
        anchored &&
        (aliasCount > MAX_ALIAS_USES || ancestors.includes(anchored)) && {
          message: REPEATS_TOO_MUCH,
          range: yaml.span(node.range ?? []),
        },
      parserError: ({ code }) => code === TOO_MANY_ALIASES && { message: REPEATS_TOO_MUCH, range: START },
    },
  },
  {
    code: 'tab-indent',
    severity: 'error',
    manual: 'YAML',
    checks: {
      parserError: ({ yaml, code, offsets }) =>
        code === 'TAB_AS_INDENT' && {
          message: 'YAML cannot be indented with tabs; use spaces',
          range: yaml.span(offsets),
          fix: indentWithSpaces(yaml),
        },
    },
  },
  {
    // This takes every error of the parser that no lint above explains better, so it comes last.
    code: 'syntax',
    severity: 'error',
    manual: 'YAML',
    checks: {
      parserError({ yaml, code, message, offsets }) {
        const hint = yaml.text.includes('\u00a0')
          ? '; the file holds a no-break space, which YAML does not take for a space'
          : '';
        return {
          message: SYNTAX_ADVICE[code] ?? `this is not valid YAML: ${message}${hint}`,
          range: yaml.span(offsets),
        };
      },
    },
  },
];

function atMost(amount: string): Problem {
  return { message: `a policy file can have at most ${amount}`, range: START };
}

function hasTooManyPatterns(rules: unknown[]): boolean {
  let patterns = 0;
  return rules.some((rule) =>
    [...ACTIONS, 'except']
      .flatMap((key) => valueAt(rule, [key]) ?? [])
      .some((text) => (patterns += typeof text === 'string' ? countAlternatives(text) : 1) > MAX_PATTERNS),
  );
}

/** The parser ends such a value at its first brace or comma, so the text says where it really ends. */
function putInQuotes(yaml: YamlFile, start: number): Fix | undefined {
  const value = /^(?:\{[^{}\s]*\}|\[[^[\]\s]*\]|[^\s,\]}]| (?=[^\s#,\]}]))+/.exec(
    yaml.text.slice(start, Math.min(yaml.lineEnd(start), start + 1024)),
  )?.[0];
  if (!value) return undefined;
  const range = yaml.span([start, start + value.length]);
  return { title: 'Put it in quotes', edits: [{ range, newText: `'${value.replaceAll("'", "''")}'` }] };
}

function indentWithSpaces(yaml: YamlFile): Fix {
  const edits = [...yaml.text.matchAll(/^ *\t[ \t]*/gm)].map(({ 0: indent, index }) => ({
    range: yaml.span([index, index + indent.length]),
    newText: indent.replaceAll('\t', '  '),
  }));
  return { title: 'Indent with spaces', edits };
}
