// A wrapped server may return a secret, such as a token that it has just made. The model gets a random reference in
// its place, and the secret is put back when the model passes that reference to a tool.
import { randomBytes } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import type { Session } from '../../sessions/session';
import { Refusal } from '../../support/errors';
import { findSecrets, findTokens, SECRET_KEY, SECRET_PATTERNS } from '../../trace/redaction/secret-patterns';

/** A shorter value would be found in ordinary words. */
export const MIN_SECRET_LENGTH = 8;
export const REFERENCE_MINUTES = 15;
const REFERENCE = /airlock-secret-[\da-f]{24}/g;
const MAX_SECRETS = 2000;
const MAX_NESTING = 64;
/** Characters searched before other work gets a turn, and how far each search runs into the next. */
const [SLICE, OVERLAP] = [128 * 1024, 20 * 1024];

interface Referenced {
  reference: string;
  value: string;
  /** The servers that gave it, and so know it already. */
  servers: Set<string>;
  expires: number;
}

/** A copy of a JSON value with each text rewritten. `key` is the one that the text stands under. */
function mapTexts(
  value: unknown,
  rewrite: (text: string, key: string) => string,
  key = '',
  depth = 0,
): unknown {
  if (typeof value === 'string') return rewrite(value, key);
  if (typeof value !== 'object' || value === null) return value;
  if (depth > MAX_NESTING) throw new Refusal(`a message is nested more than ${MAX_NESTING} deep`);
  if (Array.isArray(value)) return value.map((item) => mapTexts(item, rewrite, key, depth + 1));
  // Images, sounds and other bytes, in base64.
  const isBytes = (name: string): boolean => name === 'blob' || (name === 'data' && 'mimeType' in value);
  return Object.fromEntries(
    Object.entries(value).map(([name, item]) => [
      name,
      isBytes(name) ? item : mapTexts(item, rewrite, name, depth + 1),
    ]),
  );
}

async function secretsIn(text: string): Promise<string[]> {
  const found: string[] = [];
  for (let at = 0; at < text.length; at += SLICE) {
    if (at > 0) await setImmediate();
    const slice = text.slice(at, at + SLICE + OVERLAP);
    const ranges = SECRET_PATTERNS.flatMap((pattern) => findSecrets(slice, pattern)).concat(
      await findTokens(slice),
    );
    for (const range of ranges) found.push(slice.slice(...range));
  }
  return found;
}

export function hasReference(value: unknown): boolean {
  return JSON.stringify(value ?? null).search(REFERENCE) >= 0;
}

/** The secrets that one session's servers gave, and what stands for each before the model. */
export class References {
  private readonly byValue = new Map<string, Referenced>();

  static of(session: Session): References {
    return session.attachments.of(References);
  }

  /** Puts references in place of the secrets in what a server sent. `known` are secrets whatever they look like. */
  async conceal<T>(message: T, server: string, known: string[]): Promise<T> {
    const texts: string[] = [];
    const values = new Set([...known, ...this.byValue.keys()]);
    mapTexts(message, (text, key) => {
      if (SECRET_KEY.test(key)) values.add(text);
      texts.push(text);
      return text;
    });
    const all = texts.join('\n');
    for (const value of await secretsIn(all)) values.add(value);
    if (values.size > MAX_SECRETS)
      throw new Refusal(`this session has been given more than ${MAX_SECRETS} secrets. Ask for less.`);
    const present = [...values]
      .filter((value) => value.length >= MIN_SECRET_LENGTH && !hasReference(value) && all.includes(value))
      .sort((a, b) => b.length - a.length);
    if (present.length === 0) return message;

    const pattern = new RegExp(present.map((value) => value.replace(/\W/g, '\\$&')).join('|'), 'g');
    return mapTexts(message, (text) =>
      text.replace(pattern, (value) => this.referenceFor(value, server)),
    ) as T;
  }

  /** Puts the secrets back. `sources` names the servers that gave one which `server` has not. */
  resolve<T>(args: T, server: string): { args: T; sources: string[] } {
    const sources = new Set<string>();
    const valueOf = (reference: string): string => {
      const found = [...this.byValue.values()].find((one) => one.reference === reference);
      if (!found || found.expires < Date.now())
        throw new Refusal(`${reference} has expired, or belongs to another session. Get the value again`);
      if (!found.servers.has(server)) for (const source of found.servers) sources.add(source);
      return found.value;
    };
    return { args: mapTexts(args, (text) => text.replace(REFERENCE, valueOf)) as T, sources: [...sources] };
  }

  private referenceFor(value: string, server: string): string {
    const earlier = this.byValue.get(value);
    const isValid = earlier !== undefined && earlier.expires >= Date.now();
    const reference = isValid ? earlier.reference : `airlock-secret-${randomBytes(12).toString('hex')}`;
    const servers = (earlier?.servers ?? new Set<string>()).add(server);
    this.byValue.set(value, { reference, value, servers, expires: Date.now() + REFERENCE_MINUTES * 60_000 });
    return reference;
  }
}
