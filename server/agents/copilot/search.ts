import * as z from 'zod';
import { admitSearch, inSessionTemp, safePathToRead } from '../../gate';
import { avoidsHidden, startOfGlob } from '../common/name-filter';
import { excluding } from '../common/one-glob-search';
import { forEachTarget } from '../common/several-targets';
import type { ToolAnswer, ToolUse } from '../common/tool-call';
import { answerAccess } from '../common/tools';

const MAX_PATHS = 100;

export const searchInput = z.object({
  pattern: z.string(),
  paths: z.union([z.string(), z.array(z.string()).max(MAX_PATHS)]).optional(),
  // Older versions have this in place of `paths`.
  path: z.string().optional(),
  glob: z.string().optional(),
});
type Search = z.output<typeof searchInput>;

function foldersOf({ paths, path }: Search, cwd: string): string[] {
  const named = [paths ?? [], path ?? []].flat().filter(Boolean);
  return named.length > 0 ? named : [cwd];
}

export async function grep(input: Search, use: ToolUse): Promise<ToolAnswer> {
  const { cwd } = use.message;
  const paths: string[] = [];
  const hidden: string[] = [];
  let note: string | undefined;
  const refused = await forEachTarget(
    use,
    foldersOf(input, cwd),
    async ({ call }, folder): Promise<ToolAnswer> => {
      const ruling = await admitSearch(call, inSessionTemp(call, folder));
      if (!ruling.allowed) return { stop: ruling.reason };
      paths.push(safePathToRead(call, ruling.root, ruling.root));
      hidden.push(...ruling.hidden);
      note ??= ruling.note;
      return {};
    },
  );
  if (refused) return refused;
  if (await avoidsHidden(input.glob, hidden)) return { input: { paths } };
  // The tool takes one glob, which cannot both pick files and leave some out.
  const dropped = input.glob && ' It had to drop your `glob` for that: narrow it by `type` or `paths`.';
  return { input: { paths, glob: excluding(hidden, cwd) }, note: `${note}${dropped ?? ''}` };
}

export async function glob(input: Search, use: ToolUse): Promise<ToolAnswer> {
  const start = startOfGlob(input.pattern);
  const folders = start ? [start] : foldersOf(input, use.message.cwd);
  return (
    (await forEachTarget(use, folders, (one, target) => answerAccess(one, { action: 'read', target }))) ?? {}
  );
}
