import { basename } from 'node:path';
import { admitSearch, inSessionTemp, safePathToRead } from '../../gate';
import { avoidsHidden } from '../common/name-filter';
import { excluding, literalGlob } from '../common/one-glob-search';
import type { ToolAnswer, ToolUse } from '../common/tool-call';

export async function grep({ call }: ToolUse, target: string, include?: string): Promise<ToolAnswer> {
  const ruling = await admitSearch(call, inSessionTemp(call, target));
  if (!ruling.allowed) return { stop: ruling.reason };
  const { root, hidden, note } = ruling;
  const path = safePathToRead(call, root, root);
  // Given anything but a folder, the tool searches all of the folder around it.
  if (call.files.typeOf(root) !== 'folder')
    return { input: { path, include: `/${literalGlob(basename(path))}` } };
  if (await avoidsHidden(include, hidden)) return { input: { path } };
  // The tool takes one glob, which cannot both pick files and leave some out.
  const dropped = include ? ' It had to drop your `include` for that: narrow it by `path`.' : '';
  return { input: { path, include: excluding(hidden, root) }, note: `${note}${dropped}` };
}
