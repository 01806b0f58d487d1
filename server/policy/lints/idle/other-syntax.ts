// People bring the syntax of other tools to a pattern, where it is valid and matches nothing.
import { type Action, isFileAction } from '../../../protocol/decision';

export interface Misreading {
  why: string;
  /** The pattern that was meant, where that can be told. */
  meant?: string;
}

/** These brackets are a set of characters, and no name such as `[id]`. */
const CHARACTER_SET = /\[(?:\w-\w)+\]|\[(\p{L})\1\]|(?<=\.)\[\w{2,4}\]$/giu;

export function misreadingOf(action: Action, text: string): Misreading | undefined {
  // Nobody types a longer pattern in another syntax, and the expressions below are slow on long texts.
  if (text.length > 200) return undefined;
  const [, wrapped] = /^[A-Z][A-Za-z]+\((.+)\)$/s.exec(text) ?? [];
  if (wrapped && (action === 'run' || /^(Read|Edit|Write)\(/.test(text))) {
    return { why: "a pattern has no tool's name around it", meant: wrapped.replace(/:\*$/, '') };
  }
  if (action === 'run') return misreadCommand(text);
  if (isFileAction(action)) return misreadExpression(text, true) ?? misreadGlob(text);
  return misreadExpression(text, false);
}

function misreadCommand(text: string): Misreading | undefined {
  const bare = text.replace(/^(\$ +|[A-Za-z_]\w*=\S* +)+/, '');
  if (bare !== text)
    return { why: 'a pattern starts with the program, and holds whatever variables are set', meant: bare };
  return text.startsWith('^') ? misreadExpression(text, false) : undefined;
}

function misreadExpression(text: string, isPath: boolean): Misreading | undefined {
  const hasRepeat = isPath
    ? /\.[*+].*\\\.|\\\..*\.[*+]/.test(text)
    : /(?<!\*)\.[*+]$/.test(text) && !text.includes('://');
  if (!hasRepeat && !/^\^|\w\$$|\([^()]*\|[^()]*\)/.test(text)) return undefined;
  const plain = text
    .replace(/^\^|\$$/g, '')
    .replace(/(?<!\\)\.[*+]/g, '*')
    .replaceAll('\\.', '.')
    .replace(/@?\(([^()]*\|[^()]*)\)/g, (_, choices: string) => `{${choices.replaceAll('|', ',')}}`);
  const meant = isPath && text.startsWith('.*') && !plain.includes('/') ? `**/${plain}` : plain;
  const isWhole = !/[\\^$|+()[\]]/.test(meant) && (isPath || !meant.includes('{'));
  return {
    why: 'a pattern is no regular expression; `*` stands for any text',
    meant: isWhole ? meant : undefined,
  };
}

function misreadGlob(text: string): Misreading | undefined {
  const withoutSets = text
    .replace(CHARACTER_SET, (set, letter?: string) => {
      // A pair such as `[aa]` is not two cases of one letter.
      if (letter !== undefined && set[1] === set[2]) return set;
      return set.includes('-') ? '?' : `{${Array.from(set.slice(1, -1)).join(',')}}`;
    })
    .replace(/\{(\d)\.\.(\d)\}/g, (range, from: string, to: string) =>
      from < to
        ? `{${'0123456789'
            .split('')
            .filter((digit) => digit >= from && digit <= to)
            .join(',')}}`
        : range,
    );
  if (withoutSets !== text) {
    return {
      why: 'brackets and ranges are ordinary characters; `{a,b}` gives alternatives',
      meant: withoutSets,
    };
  }
  const meant = text.replace(/(^|\/)\*\*(?=[^*/])/, '$1**/*');
  return meant === text ? undefined : { why: '`**` crosses folders only as a name by itself', meant };
}

/** Returns a pattern without the characters that a word processor or a web page puts into copied text. */
export function withPlainCharacters(action: Action, text: string): string {
  if (/^[ -_a-~]*$/.test(text)) return text;
  const plain = text.replace(/[\u00ad\u200b\u2060\ufeff]/g, '').replace(/^[“”‘’`](.+)[“”‘’`]$/s, '$1');
  return action === 'run'
    ? plain.replace(/(?<=\s)[–—](?=\w(\w)?)/g, (_, more?: string) => (more ? '--' : '-'))
    : plain;
}
