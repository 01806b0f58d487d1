import { readFileSync } from 'node:fs';
import type { SecretSpec } from '../../policy-schema/schema';
import { expandHome } from '../support/paths';

/** Gives undefined for a secret that comes from a command, which is run only when its value is needed. */
export function readSecret({ from }: SecretSpec, env: NodeJS.ProcessEnv, home: string): string | undefined {
  if (from.env) return (env[from.env] ?? process.env[from.env])?.trim() || undefined;
  if (!from.file) return undefined;
  try {
    return readFileSync(expandHome(from.file, home), 'utf8').trim() || undefined;
  } catch {
    return undefined;
  }
}
