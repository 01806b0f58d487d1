import { readFileSync } from 'node:fs';
import { parse } from 'jsonc-parser';
import { unlessMissing } from './errors';

/** Reads another program's settings, which may have comments. Gives undefined where there are none. */
export function readJson(path: string): unknown {
  return parse(unlessMissing(() => new TextDecoder().decode(readFileSync(path))) ?? '');
}

/** Gives undefined for a text that is not strict JSON, such as a line that is still being written. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
