// The Local agent's searches cannot be told to leave files out, and no hook can change their results. So where one
// could meet a hidden file, Airlock does the search itself, and gives the result as its reason for stopping the tool.
import { isAbsolute, resolve } from 'node:path';
import * as z from 'zod';
import {
  admitFolderRead,
  type FolderPermit,
  hiddenBeneath,
  listAdmitted,
  mayLeadElsewhere,
  type OwnToolOutput,
  searchAdmitted,
} from '../../gate';
import { isWithin } from '../../support/paths';
import { canonicalOrSame } from '../../workspace/paths/canonical';
import { avoidsHidden } from '../common/name-filter';
import { forEachTarget } from '../common/several-targets';
import { absolutePath, anyPath, type ToolAnswer, type ToolUse } from '../common/tool-call';
import { defineTool } from '../common/tools';
import type { LocalCall } from './window';

const HEADING = 'Not an error: Airlock ran this itself, to leave out what the policy hides. The result:';

/** A folder or a file, and what is wanted beneath it. */
interface Place {
  path: string;
  glob?: string;
}

function asAnswer(outputs: OwnToolOutput[]): ToolAnswer {
  const notes = new Set(outputs.flatMap((one) => one.notes).filter(Boolean));
  const lines = [
    HEADING,
    ...outputs.map(({ text }) => text),
    ...[...notes].map((note) => `Airlock: ${note}`),
  ];
  return { stop: lines.join('\n'), landed: true };
}

/** Splits a pattern at its first wildcard. One without any slash is a file's name, unless `folder` has that entry. */
function placeOf({ call }: ToolUse, pattern: string, folder: string): Place {
  const wildcard = pattern.search(/[*?[{]/);
  const whole = resolve(folder, pattern);
  if (call.files.typeOf(canonicalOrSame(whole))) return { path: whole };
  if (!pattern.includes('/')) return { path: folder, glob: pattern };
  if (wildcard < 0) return { path: whole };
  const end = pattern.lastIndexOf('/', wildcard) + 1;
  return { path: resolve(folder, pattern.slice(0, end)), glob: `./${pattern.slice(end)}` };
}

/** A relative pattern counts in each folder of the window that the policy lets the agent read. */
function placesOf(use: ToolUse<LocalCall>, pattern: string): Place[] {
  const { call, message } = use;
  const judge = call.judge();
  const readable = message
    .folders()
    .filter((target) => judge.access({ action: 'read', target, cwd: message.cwd }).effect === 'allow');
  const folders = isAbsolute(pattern) || readable.length === 0 ? [message.cwd] : readable;
  return folders.map((folder) => placeOf(use, pattern, folder));
}

/** VS Code follows links, so a hidden file anywhere in the window counts, and not only one beneath the place. */
async function mayVSCodeSearch(
  { message }: ToolUse<LocalCall>,
  permit: FolderPermit,
  pattern: string,
): Promise<boolean> {
  const { call, root } = permit;
  const folder = canonicalOrSame(message.cwd);
  if (message.folders().length > 1 || !isWithin(call.root, folder) || !isWithin(folder, root)) return false;
  const hidden = pattern.includes('..') ? null : await hiddenBeneath(permit, call.root);
  return hidden !== null && avoidsHidden(pattern, hidden);
}

async function search(
  use: ToolUse<LocalCall>,
  pattern: string,
  searchIn: (permit: FolderPermit, place: Place) => Promise<OwnToolOutput>,
): Promise<ToolAnswer> {
  const places = new Map(placesOf(use, pattern).map((place) => [place.path, place]));
  const outputs: OwnToolOutput[] = [];
  const refused = await forEachTarget(
    use,
    [...places.keys()],
    async ({ call }, path): Promise<ToolAnswer> => {
      const ruling = await admitFolderRead(call, path);
      if (!ruling.allowed) return { stop: ruling.reason };
      if (await mayVSCodeSearch(use, ruling, pattern)) return {};
      const none: OwnToolOutput = { allowed: true, text: 'No matches.', notes: [] };
      outputs.push(
        call.files.typeOf(ruling.root) ? await searchIn(ruling, { ...places.get(path), path }) : none,
      );
      return {};
    },
  );
  return refused ?? (outputs.length > 0 ? asAnswer(outputs) : {});
}

function isExpression(text: string): boolean {
  try {
    return RegExp(text) instanceof RegExp;
  } catch {
    return false;
  }
}

export const textSearchTool = defineTool(
  z.object({
    query: z.string(),
    isRegexp: z.boolean().default(true),
    includePattern: anyPath.default(''),
    includeIgnoredFiles: z.boolean().default(false),
  }),
  ({ query, isRegexp, includePattern, includeIgnoredFiles }, use: ToolUse<LocalCall>) =>
    search(use, includePattern, async (permit, place) => {
      const find = (pattern: string): ReturnType<typeof searchAdmitted> =>
        searchAdmitted(permit, { ...place, pattern, ignoreCase: true, skipsIgnored: !includeIgnoredFiles });
      const literal = query.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
      if (literal === query || !isExpression(query)) return find(literal);
      // Models often get `isRegexp` wrong, so VS Code tries the other way where it finds nothing.
      const found = await find(isRegexp ? query : literal);
      return found.isEmpty ? find(isRegexp ? literal : query) : found;
    }),
);

export const fileSearchTool = defineTool(z.object({ query: anyPath }), ({ query }, use: ToolUse<LocalCall>) =>
  search(use, query, (permit, place) =>
    searchAdmitted(permit, { ...place, ignoreCase: true, skipsIgnored: true }),
  ),
);

export const listTool = defineTool(z.object({ path: absolutePath }), async ({ path }, { call }) => {
  const ruling = await admitFolderRead(call, path);
  if (!ruling.allowed) return { stop: ruling.reason };
  if (call.files.typeOf(ruling.root) !== 'folder') return {};
  const listing = listAdmitted(ruling);
  return listing.hides || mayLeadElsewhere(call, path, ruling.root) ? asAnswer([listing]) : {};
});
