import { type Arguments, parseArguments } from '../../shell/arguments';
import { literal, programName, type SimpleCommand, type Word } from '../../shell/command';
import { escapeWildcard, matchesWildcard, parseWildcard, PatternError, type Wildcard } from './wildcard';

export interface CommandPattern {
  /** The words as they were written, with wildcards and escapes. */
  words: string[];
  program: Wildcard;
  /** Matches one of a command's `namesOf`. */
  baseName: Wildcard;
  operands: Wildcard[];
  options: { name: Wildcard; value: Wildcard | null }[];
}

/** In a pattern's word, a backslash is written twice. */
const FOLDER_END_IN_PATTERN = /\/|\\\\/;

export function parseCommandPattern(text: string): CommandPattern {
  const words = splitWords(text);
  const [program, ...rest] = words;
  if (!program) throw new PatternError('a command pattern starts with a program');
  const { options, operands } = parseArguments(program, rest.map(literal));
  return {
    words,
    program: parseWildcard(program),
    baseName: parseWildcard(nameInPattern(program)),
    operands: operands.map((word) => parseWildcard(word.text)),
    options: options.map(({ name, value }) => ({
      name: parseWildcard(name),
      value: value && parseWildcard(value.text),
    })),
  };
}

/** A name with a wildcard keeps its ending, or `*.exe` would mean every program. */
function nameInPattern(program: string): string {
  const name = program.split(FOLDER_END_IN_PATTERN).at(-1) ?? '';
  return name.includes('*') ? name.toLowerCase() : programName(name);
}

/** The names under which a program meets patterns: without an ending such as `.exe`, and with it. */
export function namesOf(program: string): string[] {
  return [...new Set([programName(program), program.split(/[\\/]/).at(-1)?.toLowerCase() ?? ''])];
}

/** Removes quotes. What is left has `\` only before a literal `*` or `\`. */
function splitWords(text: string): string[] {
  if (!/[\\"'|&;<>]/.test(text)) return text.match(/\S+/g) ?? [];
  const words: string[] = [];
  let word: string | null = null;
  let quote: string | null = null;
  for (const [token] of text.matchAll(/\\?./gsu)) {
    if (token === quote || (!quote && (token === '"' || token === "'"))) {
      quote = quote ? null : token;
      word ??= '';
    } else if (!quote && /^\s$/.test(token)) {
      if (word !== null) words.push(word);
      word = null;
    } else if (!quote && /^[|&;<>]$/.test(token)) {
      throw new PatternError(`a pattern names one command, so it cannot hold \`${token}\` outside quotes`);
    } else {
      const isEscape = token.startsWith('\\') && token.length > 1 && (!quote || /^\\["*\\]$/.test(token));
      word = (word ?? '') + (token === '*' ? token : escapeWildcard(isEscape ? token.slice(1) : token));
    }
  }
  if (quote) throw new PatternError(`the quote ${quote} is never closed`);
  return word === null ? words : [...words, word];
}

/** Escapes a text, so that as a word of a pattern it matches only itself. */
export function escapeWord(text: string): string {
  const escaped = escapeWildcard(text);
  return /^[^\s"'|&;<>]+$/.test(text) ? escaped : `"${escaped.replaceAll('"', '\\"')}"`;
}

function hasOptions(pattern: CommandPattern, { options }: Arguments, abbreviated = false): boolean {
  return pattern.options.every(({ name, value }) =>
    options.some(
      (option) =>
        (matchesWildcard(name, option.name) ||
          (abbreviated && /^--./.test(option.name) && name[0]?.startsWith(option.name))) &&
        (!value || (option.value !== null && matchesWildcard(value, option.value.text))),
    ),
  );
}

function hasOperands(pattern: CommandPattern, operands: Word[]): boolean {
  return pattern.operands.every((runs, index) => {
    const operand = operands[index];
    return operand !== undefined && matchesWildcard(runs, operand.text);
  });
}

/** Returns whether the words after the program fit. */
export function fitsArguments(pattern: CommandPattern, args: Arguments): boolean {
  return hasOperands(pattern, args.operands) && hasOptions(pattern, args);
}

/** Returns whether the command is surely the pattern's program, as the pattern spells it. */
export function isSurely(pattern: CommandPattern, { words: [program], altered }: SimpleCommand): boolean {
  if (!program?.known || altered) return false;
  const [written = ''] = pattern.words;
  const hasFolder = /[\\/]/.test(program.text);
  // `python*` is not meant for `python-tools/run`.
  if (written !== '*' && FOLDER_END_IN_PATTERN.test(written) !== hasFolder) return false;
  if (matchesWildcard(pattern.program, program.text)) return true;
  // Only on Windows are `npm`, `NPM` and `npm.cmd` surely one program.
  const isAnySpelling = process.platform === 'win32' && !hasFolder;
  return isAnySpelling && namesOf(program.text).some((name) => matchesWildcard(pattern.baseName, name));
}

/** Returns whether the words would fit if an unknown subcommand were the right one. */
export function fitsUnknownSubcommand(pattern: CommandPattern, args: Arguments): boolean {
  const unknown = args.operands.findIndex((word) => !word.known);
  if (unknown < 0 || unknown >= pattern.operands.length) return false;
  const known = { ...pattern, operands: pattern.operands.slice(0, unknown) };
  const later = args.operands.slice(unknown + 1, pattern.operands.length);
  return (
    fitsArguments(known, args) &&
    later.every(
      (word, index) => !word.known || matchesWildcard(pattern.operands[unknown + 1 + index] ?? [], word.text),
    )
  );
}

/** Returns whether the words could fit, once the shell has expanded them and the program its abbreviations. */
export function couldFit(pattern: CommandPattern, command: SimpleCommand, args: Arguments): boolean {
  const ending = command.words.findIndex((word) => word.text === '--');
  const mayHideOption = command.words
    .slice(1, ending < 0 ? undefined : ending)
    .some((word) => !word.known && !(word.glob && /^[\w./]/.test(word.text)));
  const unknown = args.operands.findIndex((word) => !word.known);
  const operands = pattern.operands.slice(0, unknown < 0 ? undefined : unknown);
  return (
    hasOperands({ ...pattern, operands }, args.operands) && (mayHideOption || hasOptions(pattern, args, true))
  );
}
