import type { FixableFinding, YamlFile } from '../policy/reading/yaml';
import {
  findSecrets,
  findTokens,
  MAY_HOLD_TOKEN,
  type Range,
  SECRET_PATTERNS,
} from '../trace/redaction/secret-patterns';

/** A policy is full of words such as `token` and `secret`; only what looks made up by a machine counts. */
function looksReal(text: string): boolean {
  return (
    text.startsWith('-----') ||
    (text.length >= 8 && /\d/.test(text) && !/^[$<[]|[*\\{]|^[A-Z_\d]+_[A-Z_\d]+$/.test(text))
  );
}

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

/** By the same patterns that keep secrets out of traces. Comments count too. */
export async function findLiteralSecrets(yaml: YamlFile): Promise<FixableFinding[]> {
  if (!yaml.document) return [];
  const { text } = yaml;
  const ranges = [
    ...SECRET_PATTERNS.flatMap((pattern) => findSecrets(text, pattern)),
    ...(await tokensIn(text)),
  ]
    .filter(([start, end]) => looksReal(text.slice(start, end)))
    .sort(([a], [b]) => a - b);
  return ranges
    .filter(([start], index) => start >= (ranges[index - 1]?.[1] ?? 0))
    .map((range) => ({
      file: yaml.file,
      range: yaml.span(range),
      severity: 'warning',
      code: 'literal-secret',
      message: 'this looks like a secret, and a policy is read by agents and shared through git; take it out',
    }));
}
