import { isAbsolute, join, relative, resolve } from 'node:path';
import * as z from 'zod';
import { admitAccess, admitSearch, type Call } from '../../gate';
import { IgnoredPaths } from '../../workspace/repository/ignored-paths';
import type { ToolAnswer, ToolUse } from '../common/tool-call';
import type { GeminiCall, ToolResponse } from './messages';
import { exactPath } from './paths';

const FILTERED_HEADING = 'Not an error: here is the result, without any file that Airlock hides from you.';

/**
 * Gives a test of whether a path may be shown, once reading `root` is admitted. Approving that covers the paths
 * that the same rule asks about.
 */
function readableIn(call: Call, root: string): (path: string) => boolean {
  const { cwd } = call.request;
  const { effect, grant } = call.judge().access({ action: 'read', target: root, cwd });
  const judge = call.judge(effect === 'ask' && grant ? [grant] : []);
  return (path) => judge.access({ action: 'read', target: resolve(root, path), cwd }).effect === 'allow';
}

interface Found {
  path: string;
  text: string;
}

/** `grep_search` gives a heading, and then either a name on each line or a block for each file. */
function matchesIn(output: string, namesOnly: boolean): Found[] {
  if (namesOnly)
    return output
      .split('\n')
      .slice(1)
      .map((path) => ({ path, text: path }));
  const blocks = `${output}\n`.split('\n---\n').slice(1, -1);
  return blocks.map((text) => ({ path: /^File: ([^\n]*)\nL\d+[:-]/.exec(text)?.[1] ?? '', text }));
}

/**
 * Removes hidden files from a result. Gives undefined where all of it may be shown, unless it is to be replaced
 * `always`.
 */
function withoutHiddenFiles(
  call: Call,
  root: string,
  output: string,
  found: Found[],
  always = false,
): string | undefined {
  const isReadable = readableIn(call, root);
  // A name that no file has was misread from the output, and may be a piece of a hidden file's name.
  const shown = found.filter(
    ({ path }) => path && call.files.typeOf(resolve(root, path)) && isReadable(path),
  );
  const isUnderstood = found.length > 0 || /^No (matches|files) found/.test(output);
  if (!always && isUnderstood && shown.length === found.length) return undefined;
  return [
    FILTERED_HEADING,
    ...shown.map(({ text }) => text),
    ...(shown.length > 0 ? [] : ['Nothing was found.']),
  ].join('\n');
}

const textOf = ({ llmContent }: ToolResponse): string => (typeof llmContent === 'string' ? llmContent : '');

/** Without a folder, these tools also search each extra folder that the user has included. */
function inFolder(written: string | undefined, dir_path: string): ToolAnswer {
  return written ? {} : { input: { dir_path } };
}

/** The tool cannot be told to leave files out, so its result is filtered. */
export async function grep(
  input: { dir_path?: string; names_only?: boolean; no_ignore?: boolean },
  use: ToolUse<GeminiCall>,
): Promise<ToolAnswer> {
  const { call, message } = use;
  const root = exactPath(use, input.dir_path);
  const ruling = await admitSearch(call, root);
  if (!ruling.allowed) return { stop: ruling.reason };
  const isFolder = (path: string): boolean => call.files.typeOf(path) === 'folder';
  if (!isFolder(root)) return {};

  // If only a match in a hidden file changed the result's form, that would tell what the file holds.
  const ignored = new IgnoredPaths(call.root, call.home);
  ignored.expect(ruling.hidden);
  const always = ruling.hidden.some((path) => input.no_ignore || !ignored.has(path, isFolder(path)));
  message.filterResult = (response) => {
    const output = textOf(response);
    if (response.error || output.startsWith('Error during grep')) return undefined;
    return withoutHiddenFiles(
      ruling.call,
      ruling.root,
      output,
      matchesIn(output, input.names_only === true),
      always,
    );
  };
  return { ...inFolder(input.dir_path, root), note: always ? undefined : ruling.note };
}

export async function glob(input: { dir_path?: string }, use: ToolUse<GeminiCall>): Promise<ToolAnswer> {
  const root = exactPath(use, input.dir_path);
  const ruling = await admitAccess(use.call, { action: 'read', target: root });
  if (!ruling.allowed) return { stop: ruling.reason };
  use.message.filterResult = (response) => {
    const output = textOf(response);
    const paths = output.split('\n').filter((line) => isAbsolute(line));
    const found = paths.map((path) => ({ path, text: path }));
    return response.error ? undefined : withoutHiddenFiles(ruling.call, root, output, found);
  };
  return inFolder(input.dir_path, root);
}

export async function list(
  input: { dir_path: string; ignore?: string[] },
  use: ToolUse,
): Promise<ToolAnswer> {
  const root = exactPath(use, input.dir_path);
  const ruling = await admitAccess(use.call, { action: 'read', target: root });
  if (!ruling.allowed) return { stop: ruling.reason };
  const isReadable = readableIn(ruling.call, root);
  const hidden = use.call.files.view.list(root).filter((name) => !isReadable(join(root, name)));
  if (hidden.length === 0) return {};
  const note = 'Airlock left files that the policy hides out of this listing.';
  return { input: { ignore: [...(input.ignore ?? []), ...hidden] }, note };
}

const filesRead = z.object({ files: z.array(z.string()) });

export async function readMany(input: { exclude?: string[] }, use: ToolUse<GeminiCall>): Promise<ToolAnswer> {
  const { call, message } = use;
  const ruling = await admitSearch(call, message.cwd);
  if (!ruling.allowed) return { stop: ruling.reason };
  // The tool's patterns can also lead through links, and out of the folder.
  message.filterResult = ({ returnDisplay, error }) =>
    error || filesRead.safeParse(returnDisplay).data?.files.every(readableIn(ruling.call, message.cwd))
      ? undefined
      : 'Airlock withheld this result, because it may hold a hidden file. Read the files one by one.';
  if (ruling.hidden.length === 0) return {};
  const hidden = ruling.hidden.map((path) => `${relative(ruling.root, path).replace(/[^\w./-]/g, '?')}/**`);
  return { input: { exclude: [...(input.exclude ?? []), ...hidden] }, note: ruling.note };
}
