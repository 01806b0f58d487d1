import { Composer, type CST, Document, Lexer, Parser, YAMLParseError } from 'yaml';

export const MAX_POLICY_BYTES = 1024 * 1024;
export const MAX_DEPTH = 32;

const TOO_DEEP = { code: 'too-deep', message: 'values are nested too deeply' };

/** The document with its errors, or why the text must not reach the parser. */
export function readYaml(text: string): Document | { code: string; message: string } {
  if (Buffer.byteLength(text) > MAX_POLICY_BYTES) {
    return { code: 'too-large', message: 'a policy file can have at most 1 MiB' };
  }
  if (/[\0\uFFFD]/.test(text))
    return { code: 'encoding', message: 'this is not UTF-8 text; save it as UTF-8' };
  if (/([-?] +){100}| {500}/.test(text)) return TOO_DEEP;

  // The parser is fed by hand, so that brackets are counted on the way.
  const parser = new Parser();
  const tokens: CST.Token[] = [];
  let depth = 0;
  for (const lexeme of new Lexer().lex(text)) {
    if (lexeme === ']' || lexeme === '}') depth = Math.max(depth - 1, 0);
    if ((lexeme === '[' || lexeme === '{') && ++depth > MAX_DEPTH) return TOO_DEEP;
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
