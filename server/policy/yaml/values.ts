import { stringify } from 'yaml';
import type { KeyPath } from './yaml-file';

/** Writes text as a YAML value on one line that means the same inside and outside brackets. */
export function scalarText(text: string): string {
  if (/^[\w./~][\w./~*@=+ -]*$/.test(text) && stringify(text, { lineWidth: 0 }) === `${text}\n`) return text;
  if (/^airlock:\w+$/.test(text)) return text;
  return /\p{C}|[\u2028\u2029]/u.test(text) ? JSON.stringify(text) : `'${text.replaceAll("'", "''")}'`;
}

/** Follows a path into parsed YAML of any shape. A single value stands for a list of one. */
export function valueAt(value: unknown, path: KeyPath): unknown {
  return path.reduce<unknown>((parent, step) => {
    if (step === 0 && !Array.isArray(parent)) return parent;
    return typeof parent === 'object' && parent !== null ? Reflect.get(parent, step) : undefined;
  }, value);
}
