import { isDeepStrictEqual } from 'node:util';
import { applyEdits, modify } from 'jsonc-parser';
import * as z from 'zod';
import { parseJson } from '../../../support/json';

const table = z.record(z.string(), z.unknown());
const VERSION = /^\d+\.\d+\.\d+[\w.+-]{0,40}$/;

/** Gives the real settings with the version that `changed` has in `key`, or undefined where anything else differs too. */
export function withNotedVersion(real: string, changed: string, key: string): string | undefined {
  const [before, after] = [real, changed].map((text) => table.safeParse(parseJson(text)).data);
  const version = after?.[key];
  if (!before || typeof version !== 'string' || !VERSION.test(version)) return undefined;
  if (!isDeepStrictEqual({ ...before, [key]: version }, after)) return undefined;
  return applyEdits(
    real,
    modify(real, [key], version, { formattingOptions: { insertSpaces: true, tabSize: 2 } }),
  );
}
