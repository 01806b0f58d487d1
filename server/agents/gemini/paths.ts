import { resolve } from 'node:path';
import { Refusal } from '../../support/errors';
import type { Use } from '../common/tool-call';

/**
 * The one path that a tool can take in no other way. It looks for a relative path in other folders too,
 * and drops `..` before it follows links.
 */
export function exactPath({ message }: Use, written = ''): string {
  const path = resolve(message.cwd, written);
  if (/\0|%[\da-f]{2}/i.test(path))
    throw new Refusal('this tool would decode that path, and so use another. Use a shell command instead.');
  return path;
}

/** The call as if the model had written its `file_path` exactly. */
export function withExactFile<Given extends Use>(use: Given, written: string): Given {
  const input = { ...use.message.input, file_path: exactPath(use, written) };
  return { ...use, message: { ...use.message, input } };
}
