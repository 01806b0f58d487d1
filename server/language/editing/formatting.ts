import { isDeepStrictEqual } from 'node:util';
import { Lexer, parseDocument } from 'yaml';
import { readYamlFile } from '../../policy/reading/read-yaml';
import type { YamlFile } from '../../policy/yaml/yaml-file';
import type { Edits } from './edits';

/** The lexer adds a few control characters of its own. */
const tokensOf = (text: string): string[] =>
  [...new Lexer().lex(text)].filter((token) => !'\x02\x18\x1f'.includes(token));

const commentsOf = (text: string): string[] =>
  tokensOf(text)
    .filter((token) => token.startsWith('#'))
    .map((comment) => comment.trimEnd());

/** Removes the spaces inside a list's brackets, since the library pads both `{ a }` and `[ a ]`. */
function tightenLists(text: string): string {
  const tokens = tokensOf(text);
  const isPadding = (index: number): boolean =>
    tokens[index] === ' ' &&
    ((tokens[index - 1] === '[' && !tokens[index + 1]?.startsWith('#')) || tokens[index + 1] === ']');
  return tokens.filter((_, index) => !isPadding(index)).join('');
}

/** Evens out indents and spacing. A text with errors, or one that would lose a comment or change meaning, is left alone. */
export function format(yaml: YamlFile): Edits {
  const { text, value } = yaml;
  if (value === undefined || value === null) return [];
  // The failsafe schema reads every value as text, so each retains its spelling.
  const document = parseDocument(text, { schema: 'failsafe', uniqueKeys: false });
  if (document.errors.length > 0) return [];
  const newText = tightenLists(document.toString({ lineWidth: 0 }));
  const isFaithful =
    isDeepStrictEqual(readYamlFile(yaml.file, newText).value, value) &&
    isDeepStrictEqual(commentsOf(newText), commentsOf(text));
  return isFaithful && newText !== text ? [{ range: yaml.span([0, text.length]), newText }] : [];
}
