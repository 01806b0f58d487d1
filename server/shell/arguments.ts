import { programName, type Word } from './command';
import { isListed, type Syntax, syntaxOf } from './tools';

export interface Option {
  /** With its dashes, in the spelling that is compared. */
  name: string;
  value: Word | null;
}

export interface Arguments {
  options: Option[];
  operands: Word[];
}

/** Sorts a program's arguments into options and operands, as far as its syntax is known. */
export function parseArguments(program: string, words: Word[]): Arguments {
  const name = programName(program);
  const options: Option[] = [];
  const operands: Word[] = [];
  let syntax = syntaxOf(name);
  let valued = `${syntax.valued ?? ''} ${syntax.global ?? ''}`;
  let optionsEnded = false;

  const rest = words.values();
  for (const word of rest) {
    if (!optionsEnded && word.text === '--') {
      optionsEnded = true;
    } else if (!optionsEnded && /^-./s.test(word.text)) {
      for (const option of readOptions(word, valued, syntax.wordOptions, () => rest.next().value)) {
        options.push({ ...option, name: usualSpelling(syntax, option.name) });
      }
    } else if (name !== 'cargo' || operands.length > 0 || !word.text.startsWith('+')) {
      operands.push(word);
      if (!syntax.hasSubcommands) continue;
      const inner = operands.length === 1 ? syntaxOf(`${name} ${word.text}`) : {};
      syntax = { ...syntax, global: undefined, ...inner };
      valued = `${syntax.valued ?? ''} ${syntax.global ?? ''}`;
    }
  }
  return { options, operands };
}

/** Returns the options in one word. `next` gives the following word, where that is a value. */
export function readOptions(
  word: Word,
  valued: string,
  wordOptions: boolean | undefined,
  next: () => Word | undefined,
): Option[] {
  const { text } = word;
  if (text.startsWith('--') || wordOptions) {
    const equals = text.indexOf('=');
    if (equals > 0)
      return [{ name: text.slice(0, equals), value: { ...word, text: text.slice(equals + 1) } }];
    return [{ name: text, value: (isListed(valued, text) && next()) || null }];
  }
  const options: Option[] = [];
  for (let at = 1; at < text.length; at++) {
    const name = `-${text.charAt(at)}`;
    if (isListed(valued, name)) {
      const attached = text.slice(at + 1);
      return [...options, { name, value: attached ? { ...word, text: attached } : (next() ?? null) }];
    }
    if (!options.some((option) => option.name === name)) options.push({ name, value: null });
  }
  return options;
}

function usualSpelling({ same }: Syntax, name: string): string {
  const spellings = same?.split(' ').map((group) => group.split('='));
  return spellings?.find((group) => group.includes(name))?.at(-1) ?? name;
}
