import { type Dirent, lstatSync } from 'node:fs';
import { join, relative } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { DEPENDENCY_FOLDERS } from '../../protocol/dependency-folders';
import type { InputOf } from '../../protocol/mcp-tools';
import type { SandboxPlan } from '../../protocol/sandbox-plan';
import { Refusal } from '../../support/errors';
import { count } from '../../support/text';
import { displayPath } from '../../workspace/files/entries';
import { listWithoutLinks } from '../../workspace/paths/read-without-links';
import { IgnoredPaths } from '../../workspace/repository/ignored-paths';
import { admitFolderRead, admitAccess, type FolderPermit } from '../kinds/access';
import type { Call } from '../call';
import type { Denied } from '../ruling';
import type { FileMatches, SearchJob } from './search-worker.entry';
import { noteRead, readForAgent } from '../kinds/whole-writes';

/** The most text that one call gives to an agent. */
export const MAX_RESULT_LENGTH = 100_000;
const MAX_LISTED = 2000;
const MAX_SEARCHED = 100_000;
const MAX_MATCHES = 200;
const SEARCH_MS = 10_000;
const NOT_ENTERED = new Set(['.git', ...DEPENDENCY_FOLDERS]);
const SOME_HIDDEN = 'files that the policy hides were left out.';

type Listed = Pick<Dirent, 'name' | 'isDirectory' | 'isFile' | 'isSymbolicLink'>;

/** What a tool that Airlock itself carries out has to say. A note that is false or undefined is left out. */
export interface OwnToolOutput {
  allowed: true;
  text: string;
  notes: (string | false | undefined)[];
  failed?: boolean;
}
export type OwnToolResult = Denied | OwnToolOutput;

/** Without a `pattern`, a search gives the names of the files that fit its `glob`. */
export interface Search extends Pick<SearchJob, 'pattern' | 'ignoreCase' | 'glob'> {
  /** The folder or file, as the agent wrote it. */
  path: string;
  /** Leaves out what git ignores. */
  skipsIgnored?: boolean;
}

/** Lists a folder as the session sees it, without following a link that has appeared in its path. */
function listIn({ session, files: { view } }: Call, folder: string): Listed[] {
  if (!session.draft) return listWithoutLinks(folder);
  const real = view.locate(folder) === folder ? listWithoutLinks(folder) : [];
  const isUnchanged = ({ name }: Listed): boolean => view.locate(join(folder, name)) === join(folder, name);
  const drafted = view.list(folder).flatMap((name) => {
    const stored = view.locate(join(folder, name));
    return stored === join(folder, name) ? [] : Object.assign(lstatSync(stored), { name });
  });
  return [...real.filter(isUnchanged), ...drafted].sort((a, b) => (a.name < b.name ? -1 : 1));
}

export async function readFile(call: Call, { path, offset, limit }: InputOf<'read'>): Promise<OwnToolResult> {
  const admitted = await admitAccess(call, { action: 'read', target: path });
  if (!admitted.allowed) return admitted;
  const resolved = admitted.verdict.resolved ?? path;
  const whole = readForAgent(call, resolved);
  const lines = whole.split(/(?<=\n)/);
  if (offset > lines.length) throw new Refusal(`${path} has only ${count(lines.length, 'line')}`);
  let text = '';
  let next = offset;
  for (const line of lines.slice(offset - 1, limit && offset - 1 + limit)) {
    if (text && text.length + line.length > MAX_RESULT_LENGTH) break;
    text += line;
    next++;
  }
  const isAll = offset === 1 && next > lines.length;
  noteRead(call, resolved, whole, isAll ? undefined : { start: offset - 1, end: next - 1 });
  const notes = [
    text.length > MAX_RESULT_LENGTH &&
      `line ${offset} is cut after ${count(MAX_RESULT_LENGTH, 'character')}.`,
    next <= lines.length && `this file has ${count(lines.length, 'line')}. Go on with offset ${next}.`,
  ];
  return { allowed: true, text: text.slice(0, MAX_RESULT_LENGTH), notes };
}

export async function listFolder(call: Call, { path }: InputOf<'list'>): Promise<OwnToolResult> {
  const admitted = await admitFolderRead(call, path);
  return admitted.allowed ? listAdmitted(admitted) : admitted;
}

/** `hides` says whether anything was left out for the policy's sake. */
export function listAdmitted({ call, root, judge }: FolderPermit): OwnToolOutput & { hides: boolean } {
  const plan = judge.plan();
  const entries = listIn(call, root);
  const first = entries.slice(0, MAX_LISTED);
  const shown = first.filter((entry) => !plan.hides(join(root, entry.name), entry.isDirectory()));
  const names = shown.map(
    (entry) => entry.name + (entry.isDirectory() ? '/' : entry.isSymbolicLink() ? '@' : ''),
  );
  const notes = [
    shown.length < first.length && SOME_HIDDEN,
    first.length < entries.length && `the list stops after ${count(MAX_LISTED, 'name')}. Use a command.`,
  ];
  return { allowed: true, text: names.join('\n'), notes, hides: shown.length < first.length };
}

async function findFiles(
  call: Call,
  plan: SandboxPlan,
  root: string,
  ignored: IgnoredPaths | undefined,
): Promise<{ files: string[]; hides: boolean }> {
  if (!lstatSync(call.files.view.locate(root)).isDirectory()) return { files: [root], hides: false };
  const found = { files: [] as string[], hides: false };
  const folders = [root];
  for (const folder of folders) {
    await setImmediate();
    call.request.signal?.throwIfAborted();
    if (found.files.length + folders.length > MAX_SEARCHED)
      throw new Refusal(`there are more than ${count(MAX_SEARCHED, 'file')} here. Search a narrower folder.`);
    if (folder !== root && ignored?.has(folder, true)) continue;
    let entries: Listed[];
    try {
      entries = listIn(call, folder);
    } catch {
      // It is closed to the user too, or has just gone.
      continue;
    }
    const known = folders.length;
    for (const entry of entries) {
      const path = join(folder, entry.name);
      if (plan.hides(path, entry.isDirectory())) found.hides = true;
      else if (entry.isFile()) found.files.push(path);
      else if (entry.isDirectory() && !NOT_ENTERED.has(entry.name)) folders.push(path);
    }
    if (folders.length > known) ignored?.expect(folders.slice(known));
  }
  ignored?.expect(found.files);
  return { ...found, files: found.files.filter((file) => !ignored?.has(file, false)) };
}

/** The search runs on a thread of its own, because a pattern can take for ever, and only a thread can be stopped. */
function findMatches(
  job: SearchJob,
  signal: AbortSignal | undefined,
): Promise<{ found: FileMatches[]; late: boolean }> {
  const worker = new Worker(join(__dirname, 'search-worker.js'), { workerData: job });
  const result = { found: [] as FileMatches[], late: false };
  const stop = (): void => {
    result.late = true;
    void worker.terminate();
  };
  const timer = setTimeout(stop, SEARCH_MS);
  signal?.addEventListener('abort', stop);
  return new Promise((resolve, reject) => {
    worker.on('message', (matches: FileMatches) => result.found.push(matches));
    worker.on('error', (error) => reject(new Refusal(error.message)));
    worker.on('exit', () => {
      clearTimeout(timer);
      resolve(result);
    });
  });
}

export async function searchFiles(call: Call, search: InputOf<'search'>): Promise<OwnToolResult> {
  const admitted = await admitFolderRead(call, search.path);
  return admitted.allowed ? searchAdmitted(admitted, search) : admitted;
}

export async function searchAdmitted(
  { call, root, judge }: FolderPermit,
  { path, skipsIgnored, ...query }: Search,
): Promise<OwnToolOutput & { isEmpty: boolean }> {
  const ignored = skipsIgnored ? new IgnoredPaths(call.root, call.home) : undefined;
  const { files, hides } = await findFiles(call, judge.plan(), root, ignored);
  const { found, late } = await findMatches(
    { ...query, root, files: files.map((file) => [file, call.files.view.locate(file)]), most: MAX_MATCHES },
    call.request.signal,
  );

  // Rules also match a path as it was written, and may label the session that reads it.
  const shown = found.filter(({ file }) => {
    if (file === root) return true;
    const verdict = judge.access({
      action: 'read',
      target: `${path}/${relative(root, file)}`,
      cwd: call.request.cwd,
    });
    if (verdict.effect === 'allow') call.session.recordUse(verdict);
    return verdict.effect === 'allow';
  });
  const lines = shown.flatMap(({ file, matches }) =>
    query.pattern === undefined
      ? [displayPath(call.root, file)]
      : matches.map((match) => `${displayPath(call.root, file)}:${match}`),
  );
  const notes = [
    (hides || shown.length < found.length) && SOME_HIDDEN,
    lines.length >= MAX_MATCHES && `the search stopped at ${MAX_MATCHES} matches.`,
    late &&
      `the search was stopped after ${SEARCH_MS / 1000} seconds. Use a simpler pattern or a narrower folder.`,
  ];
  return {
    allowed: true,
    text: lines.join('\n') || (late ? 'No matches so far.' : 'No matches.'),
    notes,
    failed: late,
    isEmpty: lines.length === 0 && !late,
  };
}
