// Lays out what `git.sh` needs: the script itself, the substitutes as loose objects, and a ref that leads from each
// hidden version to its substitute. All of it is in the session's temporary folder, and goes with that.

import { mkdirSync, mkdtempSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { deflateSync } from 'node:zlib';
import { tryLstat } from '../../sandbox/files';
import { yieldToEventLoop } from '../../support/event-loop';
import { sha256 } from '../../support/ids';
import type { Committed } from './committed';
import script from './git.sh';
import { blobId } from './withheld';

const formatOf = (id: string): string => (id.length === 40 ? 'sha1' : 'sha256');

/** Gives the folder to put first on the command's PATH. */
export async function placeSubstitutes(tempFolder: string, committed: Committed): Promise<string> {
  const working = committed.working.map((path) => `${path}\n`).join('');
  const folder = join(tempFolder, `.airlock-git-${sha256(committed.id + working).slice(0, 12)}`);
  if (tryLstat(join(folder, 'bin', 'git'))) return join(folder, 'bin');

  // Commands write to the temporary folder, so this is filled beside it, where none can leave a link.
  const draft = mkdtempSync(`${tempFolder}-git-`);
  const write = (name: string, content: string | Buffer): void => {
    mkdirSync(dirname(join(draft, name)), { recursive: true });
    writeFileSync(join(draft, name), content, { mode: 0o700 });
  };
  const replace = (id: string, by: string): void => write(`${formatOf(id)}/hidden/${id}`, `${by}\n`);
  write('bin/git', script);
  write('working', working);
  for (const [id = '', by = ''] of committed.replacements) if (/^[\da-f]+$/.test(id)) replace(id, by);
  const written = new Set<string>();
  for (const [id, text] of committed.substitutes) {
    await yieldToEventLoop();
    const bytes = Buffer.from(text);
    const by = blobId(bytes, id.length);
    replace(id, by);
    if (written.has(by)) continue;
    written.add(by);
    const object = deflateSync(Buffer.concat([Buffer.from(`blob ${bytes.length}\0`), bytes]));
    // Git looks for no refs in a folder whose name starts with a dot.
    write(`${formatOf(id)}/.objects/${by.slice(0, 2)}/${by.slice(2)}`, object);
  }
  try {
    renameSync(draft, folder);
  } catch {
    // Another command has made it meanwhile, or emptied it in part. The draft serves under its own name.
    const other = `${folder}-${draft.slice(-6)}`;
    renameSync(draft, other);
    return join(other, 'bin');
  }
  return join(folder, 'bin');
}
