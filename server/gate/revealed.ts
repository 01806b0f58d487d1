import { parseEnv } from 'node:util';
import { bytesOf, readEntry } from '../workspace/entries';

/** Shorter values, such as `true` or a port, would blot out ordinary output. */
const MIN_SECRET_LENGTH = 6;

/** The values in files that a `reveal` rule shows to a command, which its output must not repeat. */
export function revealedValues(paths: string[]): string[] {
  const values = paths.flatMap((path) => {
    const entry = readEntry(path);
    if (entry?.type !== 'file') return [];
    const text = new TextDecoder().decode(bytesOf(entry));
    const isEnvFile = /(^|[\\/.])env(\.|$)/.test(path);
    const found = isEnvFile ? (Object.values(parseEnv(text)) as string[]) : [text];
    return found.flatMap((value) => value.split('\n').map((line) => line.trim()));
  });
  return values.filter((value) => value.length >= MIN_SECRET_LENGTH);
}
