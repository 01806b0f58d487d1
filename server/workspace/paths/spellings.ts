// Some volumes, and some single folders, open a file by other names than the one that they list: in another case,
// in another Unicode form, or shortened. Inode numbers are no guide there, as FUSE may give each name its own.
// So a name counts as another's spelling when it opens something and its folder does not list it.

import { lstatSync, readdirSync } from 'node:fs';
import { join } from 'node:path';

function inodeOf(folder: string, name: string): bigint | undefined {
  try {
    return lstatSync(join(folder, name), { bigint: true, throwIfNoEntry: false })?.ino;
  } catch {
    return undefined;
  }
}

export const canOpen = (folder: string, name: string): boolean => inodeOf(folder, name) !== undefined;

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

const fold = (name: string): string =>
  name
    .normalize('NFKD')
    .toLowerCase()
    .toUpperCase()
    .replace(/\p{Default_Ignorable_Code_Point}|[. ]+$/gu, '');

/** Returns the spellings that would reveal such a folder: one in another case, and the other Unicode forms. */
function probesFor(name: string): string[] {
  const swapped = name.replace(/[a-z]/i, (letter) =>
    letter < 'a' ? letter.toLowerCase() : letter.toUpperCase(),
  );
  const others = /\P{ASCII}/u.test(name)
    ? [name.toUpperCase(), name.toLowerCase(), name.normalize('NFC'), name.normalize('NFD')]
    : [];
  return [swapped, ...others].filter((probe) => probe !== name);
}

/** Whether this name's file can be opened by another spelling too. In an ordinary folder this costs one `lstat`. */
export function hasOtherSpellings(folder: string, name: string): boolean {
  const opening = probesFor(name).filter((probe) => canOpen(folder, probe));
  if (opening.length === 0) return false;
  const listed = namesIn(folder);
  return (
    listed.length > 0 && [name, ...opening].some((one) => !listed.includes(one)) && canOpen(folder, name)
  );
}

/** Returns the name under which the folder lists the file that `name` opens. */
export function listedName(folder: string, name: string): string {
  if (!probesFor(name).some((probe) => canOpen(folder, probe))) return name;
  const listed = namesIn(folder);
  const inode = inodeOf(folder, name);
  if (inode === undefined || listed.includes(name)) return name;
  const folded = fold(name);
  const alike = listed.filter((other) => fold(other) === folded);
  const same = (alike.length > 0 ? alike : listed).find((other) => inodeOf(folder, other) === inode);
  return same ?? alike[0] ?? name;
}
