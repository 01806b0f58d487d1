// Tells which of a command's changes are by-products, provided that git ignores them. Git also ignores settings and
// data, so only these count:
// - in a build folder, anything new and anything that the session made;
// - elsewhere, a compiled file, a log, a report or a picture that is new or that the session made;
// - of what was there before, what a build compiles again, a report, and the end of a log.
import { closeSync, constants, openSync, readSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { runsBuildTool } from '../shell/roles';
import { unlessMissing } from '../support/errors';
import { isBeneath } from '../support/paths';
import type { Change, ChangeSet, Entry } from '../workspace/files/change-set';
import { bytesOf } from '../workspace/files/entries';
import { ChangeSetSide } from '../workspace/repository/reading/change-set-side';

const COMPILED =
  /\.(o|obj|lo|la|a|lib|so(\.\d+)*|dylib|dll|exe|pdb|d|gch|pch|class|pyc|pyo|elc|beam|hi|wasm|gc(da|no|ov))$/i;
/** How ELF and Mach-O programs start. They have no extension to go by. */
const PROGRAM_STARTS = ['7f454c46', 'cffaedfe', 'cafebabe'];
const LOG = /\.log(\.\d+)?$|^nohup\.out$/i;
const REPORT =
  /(^|[-_.])(reports?|results?|junit|coverage|cover|lcov)([-_.].*)?\.(xml|html|info|out|tap|trx|sarif)$|\.(lcov|cpuprofile|heapprofile|prof|profraw)$/i;
const PICTURE = /\.(png|jpe?g|gif|webp|webm|mp4|pdf)$/i;
/** Programs look for their settings and their data in folders of these names. */
const SETTINGS_FOLDER =
  /^\.(?!(te?mp|output|build|docusaurus|angular|astro|dart_tool|stack-work|zig-cache|libs|deps)$)|(^|[-_.])(conf(ig)?s?|settings|secrets?|credentials|certs?|keys|local|env|etc|hooks|plugins|data|db|uploads|storage)([-_.]|$)/i;
/** Build tools leave one of these at the top of the folder that they fill. */
const BUILD_MARKERS = ['CMakeCache.txt', 'CACHEDIR.TAG', '.ninja_log', 'meson-info'];
const COMPARED_LOG_BYTES = 64 * 1024 * 1024;

export interface BuildSetting {
  text: string;
  root: string;
  changes: ChangeSet;
  /** Whether the session made this path, and nobody else has changed it. */
  owns(path: string): boolean;
  isIgnoredFolder(path: string): boolean;
}

function startOf(entry: Entry | null): string {
  if (entry?.type !== 'file') return '';
  if ('bytes' in entry.content) return entry.content.bytes.toString('hex', 0, 4);
  const file = openSync(entry.content.path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    const start = Buffer.alloc(4);
    return start.toString('hex', 0, readSync(file, start));
  } finally {
    closeSync(file);
  }
}

const isProgram = (entry: Entry | null): boolean =>
  entry?.type === 'file' &&
  (entry.mode & 0o500) === 0o500 &&
  PROGRAM_STARTS.includes(unlessMissing(() => startOf(entry)) ?? '');

/** A build gives a shared library its shorter names by links beside it, as `libz.so` to `libz.so.1`. */
const isLibraryLink = (entry: Entry): boolean =>
  entry.type === 'link' && entry.target === basename(entry.target) && COMPILED.test(entry.target);

function isAppended({ before, after }: Change): boolean {
  if (before?.type !== 'file' || after?.type !== 'file' || after.size > COMPARED_LOG_BYTES) return false;
  if (after.size < before.size) return false;
  return unlessMissing(() => bytesOf(after).subarray(0, before.size).equals(bytesOf(before))) ?? false;
}

/** It does no work until it is first asked. */
export function byProductJudge(setting: BuildSetting): (change: Change) => boolean {
  const { text, root, changes } = setting;
  const folders = new Map<string, 'marked' | 'made' | null>();
  let side: ChangeSetSide | undefined;
  let builds: boolean | undefined;
  const entryBefore = (path: string): Entry | null =>
    (side ??= new ChangeSetSide(changes, 'before')).entry(path);
  const isBuild = (): boolean => (builds ??= runsBuildTool(text));

  /** Whether a folder is or lies in an ignored one that a build tool has marked, or that the session made. */
  function buildFolderAt(folder: string): 'marked' | 'made' | null {
    if (!isBeneath(root, folder)) return null;
    let kind = folders.get(folder);
    if (kind === undefined) {
      kind = buildFolderAt(dirname(folder)) ?? startsBuildFolder(folder);
      folders.set(folder, kind);
    }
    return kind;
  }

  function startsBuildFolder(folder: string): 'marked' | 'made' | null {
    const isMarked = BUILD_MARKERS.some((name) => entryBefore(join(folder, name)));
    const isMade = !entryBefore(folder) || setting.owns(folder);
    const mayBeOne = isMarked || (isMade && !SETTINGS_FOLDER.test(basename(folder)));
    // What lies in an ignored folder of settings or data is part of those.
    if (!mayBeOne || isInSettings(folder) || !setting.isIgnoredFolder(folder)) return null;
    return isMarked ? 'marked' : 'made';
  }

  function isInSettings(path: string): boolean {
    const folder = dirname(path);
    if (!isBeneath(root, folder)) return false;
    return (
      (SETTINGS_FOLDER.test(basename(folder)) && setting.isIgnoredFolder(folder)) || isInSettings(folder)
    );
  }

  return (change) => {
    const { path, before, after } = change;
    const isFolder = [before, after].every((entry) => !entry || entry.type === 'folder');
    const folder = buildFolderAt(isFolder ? path : dirname(path));
    const isFresh = !before || setting.owns(path);
    if (folder && (isFresh || (folder === 'marked' && isBuild()))) return true;

    const name = basename(path);
    const files = [before, after].filter((entry) => entry !== null);
    if (isFresh && COMPILED.test(name) && files.every(isLibraryLink)) return !isInSettings(path);
    if (files.some(({ type }) => type !== 'file')) return false;
    const isCompiled = COMPILED.test(name) || files.every(isProgram);
    const isByProduct = isFresh
      ? isCompiled || [LOG, REPORT, PICTURE].some((kind) => kind.test(name))
      : (isCompiled && isBuild()) ||
        (after !== null && REPORT.test(name)) ||
        (LOG.test(name) && isAppended(change));
    return isByProduct && (LOG.test(name) || !isInSettings(path));
  };
}
