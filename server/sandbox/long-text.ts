// Linux starts no program with an argument or a variable of over 128 KiB, though all of them together may be
// far longer. So a long text travels in pieces, which the shell that receives them joins.

/** A piece is counted in characters, each of which takes at most four bytes. */
const PIECE = /[^]{1,30000}/gu;

export function inPieces(text: string): string[] {
  return text.match(PIECE) ?? [''];
}

/** The words with which Bash runs `setUp` and then `text`, which gets no arguments. */
export function bashWords(text: string, setUp = ':'): string[] {
  const pieces = inPieces(text);
  const joined = pieces.map((_, at) => `\${${at + 1}}`).join('');
  return ['bash', '-c', `${setUp}; eval "shift ${pieces.length}; ${joined}"`, 'bash', ...pieces];
}
