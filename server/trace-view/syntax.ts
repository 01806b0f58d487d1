// Splits code into coloured pieces. Prism only finds the tokens: they are drawn as text, and never as its markup.
import Prism from 'prismjs';
import 'prismjs/components/prism-bash.js';
import 'prismjs/components/prism-c.js';
import 'prismjs/components/prism-cpp.js';
import 'prismjs/components/prism-csharp.js';
import 'prismjs/components/prism-docker.js';
import 'prismjs/components/prism-go.js';
import 'prismjs/components/prism-java.js';
import 'prismjs/components/prism-json.js';
import 'prismjs/components/prism-kotlin.js';
import 'prismjs/components/prism-markdown.js';
import 'prismjs/components/prism-python.js';
import 'prismjs/components/prism-ruby.js';
import 'prismjs/components/prism-rust.js';
import 'prismjs/components/prism-sql.js';
import 'prismjs/components/prism-swift.js';
import 'prismjs/components/prism-toml.js';
import 'prismjs/components/prism-typescript.js';
import 'prismjs/components/prism-yaml.js';

/** Grammars are regular expressions, whose time can grow with the square of a text, so a long one stays plain. */
const COLOURED = { line: 500, text: 20_000 };

/** File endings that Prism does not know as the name of a language. */
const LANGUAGES = new Map(
  Object.entries({
    javascript: 'jsx mjs cjs',
    typescript: 'tsx mts cts',
    json: 'jsonc jsonl',
    markup: 'htm vue svelte',
    css: 'scss less',
    c: 'h',
    cpp: 'cc cxx hpp',
    rust: 'rs',
    bash: 'zsh',
  }).flatMap(([language, endings]) => endings.split(' ').map((ending) => [ending, language])),
);

const COLOURS = new Map(
  Object.entries({
    comment: 'comment prolog doctype',
    string: 'string char regex attr-value template-string url',
    keyword: 'keyword boolean tag important atrule title',
    number: 'number constant',
    function: 'function selector',
    type: 'class-name builtin',
    name: 'property attr-name key variable',
  }).flatMap(([colour, tokens]) => tokens.split(' ').map((token) => [token, colour])),
);

export interface Piece {
  text: string;
  colour?: string;
}

function grammarFor(path: string): Prism.Grammar | undefined {
  const ending = (path.split(/[./\\]/).at(-1) ?? '').toLowerCase();
  const name = LANGUAGES.get(ending) ?? ending;
  const grammar = Object.hasOwn(Prism.languages, name) ? Prism.languages[name] : undefined;
  // Prism keeps its own helper functions among the grammars.
  return typeof grammar === 'object' ? grammar : undefined;
}

function piecesOf(stream: Prism.TokenStream, colour?: string): Piece[] {
  if (typeof stream === 'string') return [{ text: stream, colour }];
  if (Array.isArray(stream)) return stream.flatMap((token) => piecesOf(token, colour));
  return piecesOf(stream.content, COLOURS.get(stream.type) ?? colour);
}

/** Gives the pieces of each line. The lines are read together, since a comment or a string can span several. */
export function colourLines(path: string, lines: string[]): Piece[][] {
  const grammar = grammarFor(path);
  const code = lines.join('\n');
  if (!grammar || code.length > COLOURED.text || lines.some(({ length }) => length > COLOURED.line))
    return lines.map((text) => [{ text }]);
  const coloured: Piece[][] = [[]];
  for (const { text, colour } of piecesOf(Prism.tokenize(code, grammar))) {
    for (const [index, part] of text.split('\n').entries()) {
      if (index > 0) coloured.push([]);
      if (part) coloured.at(-1)?.push({ text: part, colour });
    }
  }
  return coloured;
}
