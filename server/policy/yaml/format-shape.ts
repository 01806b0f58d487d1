import type * as z from 'zod';
import { toJsonSchema } from '../../../policy-schema/schema';
import { lazyConstant } from '../lazy-constant';
import type { KeyPath } from './yaml-file';

type Schema = z.core.JSONSchema.JSONSchema;

/** What the format says of the value at one place. For a list, `keys` and `words` are those of its items. */
export interface Shape {
  description: string;
  isList: boolean;
  keys: string[];
  /** The only values that it can have, if they are few. */
  words: string[];
}

const policyJsonSchema = lazyConstant(toJsonSchema);

const variants = (schema: Schema): Schema[] => (schema.anyOf ?? schema.oneOf)?.flatMap(variants) ?? [schema];

/**
 * Returns null where the format has no such place. Indexes do not count, since a single value can stand for a list.
 */
export function shapeAt(path: KeyPath): Shape | null {
  let schema = policyJsonSchema();
  for (const step of path) {
    if (typeof step !== 'string') continue;
    const child = variants(schema).find(({ properties = {} }) => Object.hasOwn(properties, step));
    const next = child?.properties?.[step];
    if (typeof next !== 'object') return null;
    schema = next;
  }
  const all = variants(schema);
  return {
    description: schema.description ?? '',
    isList: all.some(({ type }) => type === 'array'),
    keys: all.flatMap(({ properties = {} }) => Object.keys(properties)),
    words: all.flatMap(wordsOf).map(String),
  };
}

function wordsOf(schema: Schema): unknown[] {
  if (schema.type === 'boolean') return [true, false];
  return schema.enum ?? (schema.const === undefined ? [] : [schema.const]);
}
