import {
  findSecrets,
  findTokens,
  MAY_HOLD_TOKEN,
  type Range,
  SECRET_PATTERNS,
} from '../trace/redaction/secret-patterns';

/** The search for tokens is slow, so it is given only the lines that could hold one. */
async function tokensIn(text: string): Promise<Range[]> {
  const lines = [...text.matchAll(/.+/g)].filter(([line]) => /\d/.test(line) && MAY_HOLD_TOKEN.test(line));
  if (lines.length === 0) return [];
  const found = await findTokens(lines.map(([line]) => line).join('\n'));
  let offset = 0;
  return lines.flatMap(({ 0: line, index }) => {
    const from = offset;
    offset += line.length + 1;
    return found
      .filter(([start]) => start >= from && start < offset)
      .map(([start, end]): Range => [index + start - from, index + Math.min(end - from, line.length)]);
  });
}

/** Finds where the patterns that keep secrets out of traces match a policy's text, comments included. */
export async function findSecretMatches(text: string): Promise<Range[]> {
  return [...SECRET_PATTERNS.flatMap((pattern) => findSecrets(text, pattern)), ...(await tokensIn(text))];
}
