// Reads YAML that may be hostile. The lints see the text before the parser does, and each node before any alias
// is expanded. Reading stops at the first error, because later errors mostly follow from it.
import {
  Composer,
  type CST,
  Document,
  isAlias,
  isScalar,
  Lexer,
  type Node,
  Parser,
  visit,
  YAMLParseError,
} from 'yaml';
import { TOO_MANY_ALIASES } from '../lints/lint';
import { findFirst } from '../lints/run-lints';
import { MAX_ALIAS_USES } from '../yaml/limits';
import { type FixableFinding, YamlFile } from '../yaml/yaml-file';

/** Returns the document with the parser's errors, or the finding that keeps the text from the parser. */
export function readYaml(text: string, file = ''): Document | FixableFinding {
  const [unfit] = findFirst('text', file, { text });
  if (unfit) return unfit;

  // The parser is fed by hand, so that brackets are counted on the way.
  const parser = new Parser();
  const tokens: CST.Token[] = [];
  let depth = 0;
  for (const lexeme of new Lexer().lex(text)) {
    if (lexeme === ']' || lexeme === '}') depth = Math.max(depth - 1, 0);
    if (lexeme === '[' || lexeme === '{') {
      const [tooDeep] = findFirst('openingBracket', file, { depth: ++depth });
      if (tooDeep) return tooDeep;
    }
    for (const token of parser.next(lexeme)) tokens.push(token);
  }
  // The parser's own check of keys compares each with every other.
  const composer = new Composer({ merge: true, uniqueKeys: false, logLevel: 'error' });
  const [document = new Document(), second] = composer.compose(
    [...tokens, ...parser.end()],
    true,
    text.length,
  );
  if (second)
    document.errors.push(new YAMLParseError([second.range[0], second.range[1]], 'MULTIPLE_DOCS', ''));
  return document;
}

export function readYamlFile(file: string, savedText: string): YamlFile {
  const text = savedText.replace(/^\uFEFF/, '');
  const document = readYaml(text, file);
  if ('code' in document) {
    const unread = new YamlFile(file, text, undefined);
    unread.findings.push(document);
    return unread;
  }
  const yaml = new YamlFile(file, text, document);
  visitNodes(yaml, document);
  if (yaml.findings.length === 0) readValue(yaml, document);
  return yaml;
}

function visitNodes(yaml: YamlFile, document: Document): void {
  const anchors = new Map<string, Node>();
  const version = yaml.pairOf(document.contents, 'version')?.value;
  let aliasCount = 0;
  visit(document, {
    Node(_, node, ancestors) {
      const anchored = isAlias(node) ? anchors.get(node.source) : undefined;
      if (anchored) {
        aliasCount++;
        yaml.repeated.add(anchored);
      }
      yaml.findings.push(
        ...findFirst('yamlNode', yaml.file, { yaml, node, ancestors, anchored, aliasCount }),
      );
      if (!isAlias(node) && node.anchor) anchors.set(node.anchor, node);
      // A number retains its spelling, because a folder named `1.10` is not `1.1`.
      const isNumber = isScalar(node) && typeof node.value === 'number' && node !== version;
      if (isNumber && String(node.value) !== node.source) node.value = node.source;
      return yaml.findings.length > 0 ? visit.BREAK : undefined;
    },
  });
}

function readValue(yaml: YamlFile, document: Document): void {
  const report = (code: string, message: string, offsets: readonly number[]): void => {
    yaml.findings.push(...findFirst('parserError', yaml.file, { yaml, code, message, offsets }));
  };
  // A tab is reported in preference, since it explains the errors around it.
  const errors = [...document.errors, ...document.warnings];
  const first = errors.find(({ code }) => code === 'TAB_AS_INDENT') ?? errors[0];
  if (first) return report(first.code, first.message, first.pos);
  try {
    yaml.value = document.toJS({ maxAliasCount: MAX_ALIAS_USES });
  } catch (error) {
    const message = error instanceof Error ? error.message : String(error);
    report(error instanceof ReferenceError ? TOO_MANY_ALIASES : 'IMPOSSIBLE', message, [0, 0]);
  }
}
