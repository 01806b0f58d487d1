// Works out, from the hidden versions in a workspace's repositories, what to keep from a command: a substitute for
// each version, and the texts that its output must not repeat.

import { createHash } from 'node:crypto';
import { tryLstat } from '../../sandbox/files';
import { yieldToEventLoop } from '../../support/event-loop';
import { sha256 } from '../../support/ids';
import { Replacements, scrubber } from '../../support/scrub';
import { bytesOf, readEntry } from '../../workspace/files/entries';
import { decodeText, knownSecretsIn, linesOf, REDACTED, secretsIn } from '../values';
import type { HiddenVersions } from './versions';

/** How much of one repository's hidden versions is read for the output filter. The rest still get their substitutes. */
const MAX_FILTERED_BYTES = 4 * 1024 * 1024;
/** How much of the readable files is searched for lines which they share with hidden ones. */
const COMPARED_BYTES = 32 * 1024 * 1024;
/** A shorter line is as likely to come from elsewhere, so it is known only together with its neighbours. */
const DISTINCT_LENGTH = 12;
const SHORTEST_FILE = 6;

export const NOTICE = '[Airlock hides this file from agents]';
/** The NUL makes git take a substitute for binary, so that no patch made from one can put its text in a commit. */
const SUBSTITUTE = `${NOTICE}\0\n`;

/** Of a file that the preset hides, only the secrets are withheld. Of any other, all. */
export type Extent = 'secrets' | 'all';

export interface Withheld {
  /** It is the same for the same substitutes. */
  id: string;
  /** By the id of a hidden version: what git shows in its place. */
  substitutes: Map<string, string>;
  /** By the same id: a hidden path that has had it. */
  paths: Map<string, string>;
  /** The sizes of those versions. */
  sizes: Set<number>;
  /** The user's own replacements, which git must go on making. */
  replacements: string[][];
  texts: Replacements;
  /** By path: the committed content of each file that only the preset hides. Its secrets are among `texts`. */
  contents: Map<string, Buffer>;
}

export function blobId(bytes: Buffer, idLength: number): string {
  const hash = createHash(idLength === 40 ? 'sha1' : 'sha256');
  return hash.update(`blob ${bytes.length}\0`).update(bytes).digest('hex');
}

function withinBudget(sizes: Map<string, number>, budget: number): string[] {
  let left = budget;
  return [...sizes].flatMap(([id, size]) => (size <= left / 2 ? ((left -= size), [id]) : []));
}

/** Each distinct line, and each run of shorter ones together with the line before it. */
function passagesOf(text: string, isReadable: (line: string) => boolean): string[] {
  const isOwn = (line: string): boolean => /[\p{L}\d]/u.test(line) && !isReadable(line.trim());
  const isDistinct = (line: string): boolean => line.trim().length >= DISTINCT_LENGTH && isOwn(line);
  const runs: string[][] = [[]];
  for (const line of text.split('\n')) {
    const run = runs.at(-1) ?? [];
    if (run.length >= 64 || (isDistinct(line) && run.some(isDistinct))) runs.push([line]);
    else run.push(line);
  }
  const whole = runs.filter((run) => run.some(isOwn)).map((run) => run.join('\n').trim());
  return [...linesOf(text).filter(isDistinct), ...whole.filter(({ length }) => length >= SHORTEST_FILE)];
}

/** The lines of hidden files that readable ones have too, such as a licence or an import. */
async function sharedLines(versions: HiddenVersions, texts: string[]): Promise<Set<string>> {
  const shared = new Set<string>();
  if (texts.length === 0) return shared;
  const hidden = new Set(texts.flatMap(linesOf));
  const readable = [...(await versions.readableIds())].filter((id) => !versions.isHidden(id));
  const ids = withinBudget(await versions.reader.sizes(readable), COMPARED_BYTES);
  for (const bytes of (await versions.reader.contents(ids)).values()) {
    await yieldToEventLoop();
    if (!bytes.includes(0))
      for (const line of linesOf(decodeText(bytes))) if (hidden.has(line)) shared.add(line);
  }
  return shared;
}

/** One repository, with the hidden working files that a command can open. */
export interface Source {
  versions: HiddenVersions;
  working: string[];
}

async function readSource(
  { versions, working }: Source,
  extentOf: (path: string) => Extent | null,
  into: Omit<Withheld, 'id' | 'texts'>,
  texts: Map<string, string>,
): Promise<void> {
  const found = new Map<string, { path: string; extent: Extent }>();
  const add = (id: string, path: string, extent: Extent | null): void => {
    if (extent && !versions.shared.has(id) && found.get(id)?.extent !== 'all')
      found.set(id, { path, extent });
  };
  for (const [path, ids] of versions.byPath) {
    const extent = extentOf(path);
    for (const id of ids) add(id, path, extent);
  }
  const shown = [...versions.committed].filter(
    ([path, id]) => extentOf(path) === 'secrets' && found.get(id)?.extent !== 'all',
  );
  // These come first, so that old versions do not use up the budget.
  const ids = [...new Set([...shown.map(([, id]) => id), ...found.keys()])];
  const [first] = ids;
  if (first === undefined) return;
  const sizes = await versions.reader.sizes(ids);
  const contents = await versions.reader.contents(withinBudget(sizes, MAX_FILTERED_BYTES));
  for (const [path, id] of shown) {
    const bytes = contents.get(id);
    if (bytes) into.contents.set(path, bytes);
  }
  // A command may stage or stash a working file, and print it, before the repository is next read.
  let left = MAX_FILTERED_BYTES;
  for (const path of working) {
    const entry = (tryLstat(path)?.size ?? Infinity) <= left ? readEntry(path) : null;
    if (entry?.type !== 'file') continue;
    left -= entry.size;
    const bytes = bytesOf(entry);
    const id = blobId(bytes, first.length);
    add(id, path, extentOf(path));
    contents.set(id, bytes);
    sizes.set(id, bytes.length);
  }

  const whole: string[] = [];
  for (const [id, { path, extent }] of found) {
    await yieldToEventLoop();
    const bytes = contents.get(id);
    const text = bytes && decodeText(bytes);
    if (text?.trim() === '') continue;
    let substitute = SUBSTITUTE;
    if (text && !text.includes('\0')) {
      // Any other file may be prose or code, whose words must not be taken for secrets.
      const secrets = extent === 'all' ? knownSecretsIn(text) : secretsIn(text);
      if (extent === 'all') whole.push(text);
      else if (secrets.size === 0) continue;
      else substitute += redact(text, secrets);
      for (const [secret, shown] of secrets) texts.set(secret, shown);
    }
    into.substitutes.set(id, substitute);
    into.paths.set(id, path);
    if ((sizes.get(id) ?? 0) >= SHORTEST_FILE) into.sizes.add(sizes.get(id) ?? 0);
  }
  const shared = await sharedLines(versions, whole);
  for (const text of whole) {
    await yieldToEventLoop();
    for (const passage of passagesOf(text, (line) => shared.has(line))) texts.set(passage, REDACTED);
  }
  into.replacements.push(...versions.replacements);
}

function redact(text: string, secrets: Map<string, string>): string {
  return scrubber(secrets)(Buffer.from(text), true).toString();
}

export async function findWithheld(
  sources: Source[],
  extentOf: (path: string) => Extent | null,
): Promise<Withheld> {
  const found: Omit<Withheld, 'id' | 'texts'> = {
    substitutes: new Map(),
    paths: new Map(),
    sizes: new Set(),
    replacements: [],
    contents: new Map(),
  };
  const texts = new Map<string, string>();
  for (const source of sources) await readSource(source, extentOf, found, texts);
  // Some agents show nothing of output that holds a NUL. A space keeps an archive's sizes right.
  if (found.substitutes.size > 0) texts.set(`${NOTICE}\0`, `${NOTICE} `);
  const id = sha256(JSON.stringify([[...found.substitutes], found.replacements]));
  return { ...found, id, texts: new Replacements(texts) };
}
