import { resolve } from 'node:path';
import { Refusal } from '../../support/errors';
import type { ToolUse } from '../common/tool-call';

/**
 * Makes a path absolute, so that a tool can read it in only one way. The tools look for a relative path in
 * other folders too, and drop `..` before they follow links.
 */
export function exactPath({ message }: ToolUse, written = ''): string {
  const path = resolve(message.cwd, written);
  if (/\0|%[\da-f]{2}/i.test(path))
    throw new Refusal('this tool would decode that path, and so use another. Use a shell command instead.');
  return path;
}

/** Gives the call as if the model had written its `file_path` as an absolute path. */
export function withExactFile<Given extends ToolUse>(use: Given, written: string): Given {
  const input = { ...use.message.input, file_path: exactPath(use, written) };
  return { ...use, message: { ...use.message, input } };
}
