// Hooks run a copy of Airlock in its state folder, since an upgrade removes the original. The copy's manifest
// names the folder that it came from and the hash of each file, so that damage can be found and mended.
// Installing writes the manifest first and then mends, so whoever finds an install half done finishes it.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Folders } from '../../support/folders';
import { sha256 } from '../../support/ids';
import { putDurably, usableContent } from './durable-file';

const MANIFEST = 'package.json';
const MODE = 0o600;
const READABLE = 0o400;

interface Manifest {
  type: 'commonjs';
  version: string;
  origin: string;
  hashes: Record<string, string>;
}

export function programFolder({ state }: Folders): string {
  return join(state, 'program');
}

function readManifest(program: string): Manifest | undefined {
  try {
    const manifest = JSON.parse(readFileSync(join(program, MANIFEST), 'utf8')) as Manifest;
    return manifest.version && manifest.origin && manifest.hashes ? manifest : undefined;
  } catch {
    return undefined;
  }
}

function contentWithHash(path: string, hash: string): Buffer | undefined {
  const content = usableContent(path, READABLE);
  return content?.length && sha256(content) === hash ? content : undefined;
}

/** The paths of the copy's files that are not as they were installed. `names` limits the search. */
export function damagedProgramFiles(folders: Folders, names?: string[]): string[] {
  const program = programFolder(folders);
  const hashes = readManifest(program)?.hashes;
  if (!hashes) return [join(program, MANIFEST)];
  return (names ?? Object.keys(hashes))
    .filter((name) => !contentWithHash(join(program, name), hashes[name] ?? ''))
    .map((name) => join(program, name));
}

/** Puts back each damaged file that its origin still has. Returns whether the copy is whole. */
export function restoreProgram(folders: Folders): boolean {
  const program = programFolder(folders);
  const manifest = readManifest(program);
  if (!manifest) return false;
  let isWhole = true;
  for (const [name, hash] of Object.entries(manifest.hashes)) {
    if (contentWithHash(join(program, name), hash)) continue;
    const original = contentWithHash(join(manifest.origin, name), hash);
    if (original) putDurably(join(program, name), original, MODE);
    else isWhole = false;
  }
  return isWhole;
}

/** Copies the program in `from`, unless the installed copy is newer and undamaged. Returns whether it is newer. */
export function installProgram(folders: Folders, from: string): boolean {
  const program = programFolder(folders);
  const installed = readManifest(program);
  const isNewer = (installed?.version ?? '0').localeCompare(AIRLOCK_VERSION, 'en', { numeric: true }) > 0;
  if (installed && (isNewer || from === program)) {
    if (restoreProgram(folders) || from === program) return isNewer;
  }
  const names = readdirSync(from).filter(
    (name) => (/\.(js|md)$/.test(name) && name !== 'extension.js') || name === 'daemon.js.map',
  );
  const hashes = Object.fromEntries(names.map((name) => [name, sha256(readFileSync(join(from, name)))]));
  const manifest: Manifest = { type: 'commonjs', version: AIRLOCK_VERSION, origin: from, hashes };
  putDurably(join(program, MANIFEST), Buffer.from(JSON.stringify(manifest)), MODE);
  restoreProgram(folders);
  return false;
}
