// Takes secrets out of text before it is recorded. The texts of a value are first collected as passages, then searched
// together, since a search is costly to set up, and then put back into a copy of the value.
import { escape } from 'node:querystring';
import { setImmediate } from 'node:timers/promises';
import { count } from '../../support/text';
import {
  findSecrets,
  findTokens,
  MAY_HOLD_TOKEN,
  type Range,
  READY_PATTERNS,
  SECRET_KEY,
  SECRET_PATTERNS,
} from './secret-patterns';
import { UserPatterns } from './user-patterns';

const REDACTED = '[redacted]';
const WITHHELD = '[withheld: a trace.redact pattern took too long]';
const MAX_DEPTH = 32;
/** How far past a cut the search goes, so that a secret which the cut divides is still known. */
export const MARGIN = 8192;
/** This many characters are searched before other work gets a turn. */
const BATCH = 64 * 1024;

/** A text that `Redactor.apply` rewrites in place. Past `limit` characters, its middle is left out. */
export class Passage {
  constructor(
    public text: string,
    readonly limit = Infinity,
  ) {}
}

interface Search {
  passage: Passage;
  text: string;
  /** The part of `text` that is only there to be searched. */
  cut: Range | null;
  found: Range[];
}

function startSearch(passage: Passage): Search {
  const { text, limit } = passage;
  if (text.length <= limit) return { passage, text, cut: null, found: [] };
  const half = limit >> 1;
  const side = half + MARGIN;
  const ends = text.length > 2 * side ? `${text.slice(0, side)}\n${text.slice(-side)}` : text;
  return { passage, text: ends, cut: [half, ends.length - half], found: [] };
}

function mask(text: string, found: Range[], [from, to]: Range): string {
  let result = '';
  let position = from;
  for (const [start, end] of found) {
    if (end <= position || start >= to || start === end) continue;
    if (start > position || result === '') result += text.slice(position, start) + REDACTED;
    position = end;
  }
  return result + text.slice(position, to);
}

function finishSearch({ passage, text, cut, found }: Search): string {
  found.sort((a, b) => a[0] - b[0]);
  if (!cut) return mask(text, found, [0, text.length]);
  const gap = `[… ${count(passage.text.length - 2 * cut[0], 'character')} left out …]`;
  return `${mask(text, found, [0, cut[0]])}${gap}${mask(text, found, [cut[1], text.length])}`;
}

/** One run of secretlint serves all the texts, because setting it up costs more than a short search. */
async function addTokens(searches: Search[]): Promise<void> {
  if (searches.length === 0) return;
  const ranges = await findTokens(searches.map(({ text }) => text).join('\n'));
  let offset = 0;
  for (const { text, found } of searches) {
    for (const [start, end] of ranges) {
      if (end > offset && start < offset + text.length) found.push([start - offset, end - offset]);
    }
    offset += text.length + 1;
  }
}

/** In JSON or a `printf`, the `n` of `\n` would pass for the start of the token after it. */
function withoutEscapes(search: Search): Search[] {
  const text = search.text.replace(/\\[nrt](?=[\w+=.-]{20})/g, '  ');
  // The offsets are the same, so both add to one `found`.
  return text === search.text ? [] : [{ ...search, text }];
}

function spellings(secret: string): string[] {
  const base64 = Buffer.from(secret).toString('base64').replace(/=+$/, '');
  // A diff puts a sign before each line, so the long lines of a key count by themselves.
  const lines = secret.split(/\s*\n\s*/).filter((line) => line.length >= 16);
  return [secret, JSON.stringify(secret).slice(1, -1), escape(secret), base64, ...lines];
}

/** A copy of a value whose texts can be redacted together. Calling it afterwards gives the result. */
export type PendingCopy = () => unknown;

/** Limits for `collectPassages`, used up as it goes. */
export interface SizeBudget {
  values: number;
  characters: number;
  /** Of one text. */
  length: number;
}

/**
 * Returns the name of the item under `key`: the key itself, the flag before it in a list, or the `name` beside a
 * `value`.
 */
function labelOf(holder: object, key: string): string {
  const { name, key: other } = holder as Record<string, unknown>;
  const flag: unknown = Array.isArray(holder) && holder[Number(key) - 1];
  if (typeof flag === 'string' && flag.startsWith('--')) return flag.slice(-64);
  const label = key === 'value' && (name ?? other);
  return typeof label === 'string' ? label.slice(-64) : key;
}

/** Adds every text in a value, keys included, to `passages`. What stands under a secret's name is dropped. */
export function collectPassages(
  value: unknown,
  passages: Passage[],
  left: SizeBudget,
  depth = 0,
): PendingCopy {
  if (typeof value === 'string') {
    // Short texts are never cut, so that a long one cannot push its neighbours out of the record.
    const passage = new Passage(value, Math.max(256, Math.min(left.length, left.characters)));
    left.characters -= Math.min(value.length, passage.limit);
    passages.push(passage);
    return () => passage.text;
  }
  if (typeof value !== 'object' || value === null) return () => value;
  if (depth >= MAX_DEPTH) return () => '[… nested too deeply …]';

  const keys = Object.keys(value);
  const isList = Array.isArray(value);
  const entries: [PendingCopy, PendingCopy][] = [];
  for (const key of keys) {
    if (left.values-- <= 0) {
      const gap = `[… ${count(keys.length - entries.length, 'value')} left out …]`;
      entries.push([() => '…', () => gap]);
      break;
    }
    const item: unknown = (value as Record<string, unknown>)[key];
    const secret =
      SECRET_KEY.test(labelOf(value, key)) &&
      item !== null &&
      item !== undefined &&
      typeof item !== 'boolean';
    entries.push([
      isList ? () => key : collectPassages(key, passages, left),
      secret ? () => REDACTED : collectPassages(item, passages, left, depth + 1),
    ]);
  }
  if (isList) return () => entries.map(([, item]) => item());
  return () => Object.fromEntries(entries.map(([key, item]) => [key(), item()]));
}

/** Takes known secret formats, configured secrets and the matches of `trace.redact` out of text. */
export class Redactor {
  private readonly patterns: RegExp[];
  private readonly userPatterns: UserPatterns;
  private readonly literals: string[];

  constructor({ patterns, secrets }: { patterns: string[]; secrets: string[] }) {
    this.patterns = [...SECRET_PATTERNS, ...patterns.flatMap((name) => READY_PATTERNS.get(name) ?? [])];
    this.userPatterns = new UserPatterns(patterns.filter((name) => !READY_PATTERNS.has(name)));
    this.literals = [...new Set(secrets.flatMap((secret) => spellings(secret.trim())))].filter(Boolean);
  }

  async text(text: string): Promise<string> {
    const passage = new Passage(text);
    await this.apply([passage]);
    return passage.text;
  }

  /** Returns the text from this offset on. What comes before is only searched. */
  async tail(text: string, from: number): Promise<string> {
    const search = startSearch(new Passage(text));
    await this.search([search]);
    return search.passage.text === WITHHELD ? WITHHELD : mask(text, search.found, [from, text.length]);
  }

  /** A redacted copy of a JSON value. */
  async value<T>(value: T): Promise<T> {
    const passages: Passage[] = [];
    const read = collectPassages(value, passages, {
      values: Infinity,
      characters: Infinity,
      length: Infinity,
    });
    await this.apply(passages);
    return read() as T;
  }

  async apply(passages: Passage[]): Promise<void> {
    let batch: Search[] = [];
    let size = 0;
    for (const passage of passages) {
      if (size >= BATCH) {
        await this.search(batch);
        await setImmediate();
        [batch, size] = [[], 0];
      }
      const search = startSearch(passage);
      batch.push(search);
      size += search.text.length;
    }
    await this.search(batch);
  }

  private async search(searches: Search[]): Promise<void> {
    const readings = [...searches, ...searches.flatMap(withoutEscapes)];
    await addTokens(readings.filter(({ text }) => MAY_HOLD_TOKEN.test(text)));
    for (const reading of readings) this.addKnown(reading);
    const userMatches = this.userPatterns.findMatches(searches.map(({ text }) => text));
    for (const [index, search] of searches.entries()) {
      const matches = userMatches[index];
      search.found = search.found.concat(matches ?? []);
      search.passage.text = matches ? finishSearch(search) : WITHHELD;
    }
  }

  private addKnown({ text, found }: Search): void {
    for (const pattern of this.patterns) for (const range of findSecrets(text, pattern)) found.push(range);
    for (const literal of this.literals) {
      for (let at = text.indexOf(literal); at >= 0; at = text.indexOf(literal, at + 1)) {
        found.push([at, at + literal.length]);
      }
    }
  }
}
