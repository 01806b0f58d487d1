// Finds the words of the commands in PowerShell text, so that rules can deny them. It is no full parser, and PowerShell
// can build any command from strings, so nothing that it finds is ever a reason to allow one.
import type { Word } from './command';

export interface PowerShellListener {
  command(words: Word[]): void;
  redirect(target: Word): void;
}

const SINGLE_QUOTE = /['\u2018-\u201b]/;
const DOUBLE_QUOTE = /["\u201c-\u201e]/;
/** Space, a comment or a continued line. A comma separates arguments as a space does. */
const BLANK = /[^\S\r\n]+|,|`\r?\n|<#[^]*?(?:#>|$)|#[^\r\n]*|--%(?=\s)/y;
const SEPARATOR = /[\r\n;|&]/y;
const REDIRECTION = /[1-6*]?>>?(?:&[12])?/y;
const WORD_END = /[\s,;|&)}]/;
/** What may come before a command in its statement: an assignment, a loop's variable, a keyword or a dot. */
const LEAD_IN =
  /(?:\[[\w.]{1,99}(?:\[\])?\])?\$?[\w:.]{1,99} ?[-+*/%?]{0,2}=|\$\w{1,99}\s+(?:[-+*/%?]{0,2}=|in\s)|(?:return|throw|exit|\.)\s/iy;
const BLOCK_KEYWORD = /^(if|elseif|else|for|foreach|while|do|switch|try|catch|finally|function|filter)$/i;
const HERE_STRING = /@(['"])[^\S\r\n]*\r?\n([^]*?)(?:\r?\n\1@|$)/y;

/** Throws a `RangeError` for text that is nested too deeply. */
export function walkPowerShell(text: string, listener: PowerShellListener): void {
  let at = 0;

  function take(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = at;
    const found = pattern.exec(text);
    if (found) at = pattern.lastIndex;
    return found;
  }

  /** Reads commands up to the bracket that closes them, or to the end. */
  function readCommands(isNested: boolean): void {
    let words: Word[] = [];
    let isTargetNext = false;
    function endCommand(): void {
      if (words.length > 0) listener.command(words);
      words = [];
      isTargetNext = false;
    }
    while (at < text.length) {
      if (take(BLANK) || (words.length === 0 && take(LEAD_IN))) continue;
      const redirection = take(REDIRECTION);
      if (redirection) {
        isTargetNext = !redirection[0].includes('&');
      } else if (take(SEPARATOR)) {
        endCommand();
      } else if (take(/[)}]/y)) {
        if (isNested) break;
      } else {
        const word = readWord();
        if (!isTargetNext) words.push(word);
        else if (word.text.toLowerCase() !== '$null') listener.redirect(word);
        isTargetNext = false;
        // A statement that ends in a block needs no separator after it.
        if (text[at - 1] === '}' && BLOCK_KEYWORD.test(words[0]?.text ?? '')) endCommand();
      }
    }
    endCommand();
  }

  function readWord(): Word {
    const here = take(HERE_STRING);
    if (here) {
      const [, quote, body = ''] = here;
      // Commands can stand in the text of one that expands.
      if (quote === '"') walkPowerShell(`"${body.replace(/["\u201c-\u201e]/g, "'")}"`, listener);
      return { text: body, known: quote === "'" || !body.includes('$') };
    }
    const word: Word = { text: '', known: true };
    while (at < text.length && !WORD_END.test(text.charAt(at))) {
      const next = text.charAt(at);
      if (SINGLE_QUOTE.test(next)) readQuoted(word, SINGLE_QUOTE);
      else if (DOUBLE_QUOTE.test(next)) readQuoted(word, DOUBLE_QUOTE);
      else if (/^[$@]?[({]/.test(text.slice(at, at + 2)) && !text.startsWith('${', at)) {
        // A bracket ends a bare word, as in `if(`.
        if (word.text && /[({]/.test(next)) break;
        readNested(word);
      } else readCharacter(word);
    }
    return word;
  }

  function readNested(word: Word): void {
    take(/[$@]?[({]/y);
    readCommands(true);
    word.text += '(…)';
    word.known = false;
  }

  function readCharacter(word: Word): void {
    const variable = take(/\$(?:\{[^}\n]{0,999}\}|[\w:]+)/y)?.[0];
    if (variable) word.known = false;
    else if (text[at] === '`') at++;
    word.text += variable ?? text.charAt(at++);
  }

  function readQuoted(word: Word, quote: RegExp): void {
    for (at++; at < text.length;) {
      if (quote.test(text.charAt(at))) {
        // Two quotes stand for one.
        if (!quote.test(text.charAt(++at))) return;
        word.text += text.charAt(at++);
      } else if (quote === SINGLE_QUOTE) word.text += text.charAt(at++);
      else if (text.startsWith('$(', at)) readNested(word);
      else readCharacter(word);
    }
  }

  readCommands(false);
}
