/** Control characters, and those that reorder text on screen. Tabs and line feeds are not among them. */
const INVISIBLE = /[^\P{Cc}\t\n]|[\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/gu;

/** Spells out what would otherwise steer a terminal or disguise text. */
export function visible(text: string): string {
  return text.replace(
    INVISIBLE,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** As `visible`, on one line of at most `length` characters. */
export function oneLine(text: string, length = 200): string {
  const line = visible(text.slice(0, length + 1))
    .replaceAll('\n', '⏎')
    .replaceAll('\t', ' ');
  return line.length > length ? `${line.slice(0, length - 1)}…` : line;
}

/** Airlock's messages set names off with backticks. Where an editor shows no Markdown, they get quotation marks. */
export function withQuotes(message: string): string {
  return message.replace(/`([^`]+)`/g, '“$1”');
}

/** Quotes a text as one word for a POSIX shell. */
export function shellQuote(word: string): string {
  return /^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

/** Quotes a path for Bash. Git Bash looks on PATH for a program whose name has no forward slash. */
export function pathInBash(path: string): string {
  return shellQuote(process.platform === 'win32' ? path.replaceAll('\\', '/') : path);
}

/** Quotes a word for PowerShell, which also takes curly quotes for quotes. */
export function powerShellQuote(word: string): string {
  return `'${word.replace(/['\u2018-\u201b]/g, '$&$&')}'`;
}

/** Spells a text as it stands between the quotes of a JSON string. */
export function inJson(text: string): string {
  return JSON.stringify(text).slice(1, -1);
}

/** Whether a shell takes this for the name of a variable. */
export function isVariableName(name: string): boolean {
  return /^[A-Za-z_]\w*$/.test(name);
}

export function count(amount: number, noun: string): string {
  return `${amount.toLocaleString('en')} ${noun}${amount === 1 ? '' : 's'}`;
}

/** Marks a note as Airlock's own words, unless it says so already. */
export function fromAirlock(note: string): string {
  return note.startsWith('Airlock') ? note : `Airlock: ${note}`;
}
