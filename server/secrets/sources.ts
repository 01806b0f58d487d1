import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { SecretSpec } from '../../policy-schema/schema';

export function secretFile(file: string, home: string): string {
  return file.startsWith('~/') ? join(home, file.slice(2)) : file;
}

/** Undefined for a command, which is run only when its value is needed. */
export function readSecret({ from }: SecretSpec, env: NodeJS.ProcessEnv, home: string): string | undefined {
  if (from.env) return (env[from.env] ?? process.env[from.env])?.trim() || undefined;
  if (!from.file) return undefined;
  try {
    return readFileSync(secretFile(from.file, home), 'utf8').trim() || undefined;
  } catch {
    return undefined;
  }
}
