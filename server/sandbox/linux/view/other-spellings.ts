// A whiteout or a mount hides one name. Where a folder ignores case, a hidden file answers to many, so each of them is
// hidden too. The volume is asked which spellings it takes. Where they cannot all be listed, the command is refused.

import { basename, dirname, join } from 'node:path';
import { Refusal } from '../../../support/errors';
import { oneLine } from '../../../support/text';
import { hasOtherSpellings, canOpen } from '../../../workspace/paths/spellings';

/**
 * The most spellings that are hidden in one root. A whiteout costs one link, once in a session, but a mount
 * costs time in every command.
 */
const MAX_SPELLINGS = { whiteouts: 50_000, mounts: 300 };

/** The letters beyond ASCII that some volumes take for plain ones. */
const LOOKALIKES = Object.entries({
  k: '\u212a',
  s: '\u017f',
  i: '\u0130\u0131',
  ss: '\u00df\u1e9e',
  ff: '\ufb00',
  fi: '\ufb01',
  fl: '\ufb02',
  ffi: '\ufb03',
  ffl: '\ufb04',
  st: '\ufb05\ufb06',
  ';': '\u037e',
  '`': '\u1fef',
});
/**
 * A volume that ignores any of these characters at the end of a name accepts that name in endless spellings.
 */
const IGNORABLE_ENDINGS = ['.', ' ', '\u200c', '\ufeff'];

/** The short names that Windows gives a file, while few of its neighbours start alike. */
function shortNames(name: string): string[] {
  const [, stem = '', ending = ''] = /^\.*(.*?)(?:\.([^.]*))?$/.exec(name.toUpperCase()) ?? [];
  const shorten = (text: string, length: number): string =>
    text
      .replace(/[. ]/g, '')
      .replace(/[+,;=[\]]/g, '_')
      .slice(0, length);
  return [1, 2, 3, 4].map((number) => `${shorten(stem, 6)}~${number}${ending && `.${shorten(ending, 3)}`}`);
}

/** Every name that opens the same as `name`, itself included. Null where there are more than `most`. */
function spellingsOf(folder: string, name: string, most: number): string[] | null {
  if (/\P{ASCII}/u.test(name) || IGNORABLE_ENDINGS.some((extra) => canOpen(folder, name + extra)))
    return null;
  // Entry N holds the spellings of the name's first N characters.
  const upTo = [[''], ...Array.from(name, (): string[] => [])];
  for (let end = 1; end <= name.length; end++) {
    const letter = name.charAt(end - 1);
    const pieces = [...new Set([letter.toLowerCase(), letter.toUpperCase()])].map((text) => ({
      text,
      start: end - 1,
    }));
    for (const [plain, letters] of LOOKALIKES) {
      if (!name.slice(0, end).toLowerCase().endsWith(plain)) continue;
      const start = end - plain.length;
      for (const text of letters)
        if (canOpen(folder, name.slice(0, start) + text + name.slice(end))) pieces.push({ text, start });
    }
    const spellings = pieces.flatMap(({ text, start }) => (upTo[start] ?? []).map((before) => before + text));
    if (spellings.length > most) return null;
    upTo[end] = spellings;
  }
  const short = name.includes('~') ? [] : shortNames(name).filter((other) => canOpen(folder, other));
  const more = short.map((other) => spellingsOf(folder, other, most));
  return more.includes(null) ? null : [...(upTo.at(-1) ?? []), ...more.flatMap((found) => found ?? [])];
}

function cannotHide(path: string): Refusal {
  return new Refusal(
    `${oneLine(path)} cannot be hidden from commands: its volume ignores letter case, and its path has too many spellings to hide each. Move the project to a volume that tells case apart (in WSL or a container, one of Linux's own), or move that file out of it.`,
  );
}

/** The further paths to hide, so that no spelling leads to any of `hidden`, which are beneath `root`. */
export function otherSpellings(root: string, hidden: string[], by: keyof typeof MAX_SPELLINGS): string[] {
  const most = MAX_SPELLINGS[by];
  const known = new Map<string, string[]>();
  const others = new Set<string>();

  /** The spellings of `path` that a command can still reach. */
  function reachableSpellings(path: string, target: string): string[] {
    if (path === root) return [root];
    const found = known.get(path);
    if (found) return found;
    const [folder, name] = [dirname(path), basename(path)];
    const folders = reachableSpellings(folder, target);
    const names = hasOtherSpellings(folder, name) ? spellingsOf(folder, name, most) : [name];
    if (!names || names.length * folders.length + others.size > most) throw cannotHide(target);
    const paths = folders.flatMap((parent) => names.map((other) => join(parent, other)));
    // A whiteout takes a folder's other spellings away. A mount there could cover the folder itself.
    const isTakenAway = by === 'whiteouts' || path === target;
    if (isTakenAway) for (const other of paths) if (other !== path) others.add(other);
    known.set(path, isTakenAway ? [path] : paths);
    return isTakenAway ? [path] : paths;
  }

  for (const path of hidden) reachableSpellings(path, path);
  return [...others];
}
