// Finds the secrets in a hidden file of any format. The file is read as names with values, and a value is a
// secret unless its name or its shape shows it to be an ordinary setting, such as a host or a flag.

import { parse as parseToml } from 'smol-toml';
import { parse as parseYaml } from 'yaml';
import { findSecrets, SECRET_KEY, SECRET_PATTERNS } from '../trace/redaction/secret-patterns';

export const REDACTED = '[redacted]';
/** Shorter values would blot out ordinary output, so they are replaced only beside their name. */
const MIN_SECRET_LENGTH = 6;
/** The parsers are slow, and a larger file is read line by line only. */
const PARSED_CHARACTERS = 256 * 1024;

const SECRET_NAME =
  /(^|_)(keys?|pass|pwd|pw|pin|salt|auth|secrets?|passcode|private|mnemonic|seed|pepper)(_?\d+)?$|(^|_)(secret|password|token)_(?!.*(url|uri|host|name|file|path|type|ttl|length|expir\w*|endpoint|header)$)/;
const ORDINARY_NAME =
  /(^|_)(host(name)?|server|port|name|user(name)?|login|env(ironment)?|region|zone|db|database|schema|bucket|level|mode|title|description|type|driver|adapter|provider|model|locale|lang|tz|timezone|version|prefix|format|encoding|dir|path|file|domain|queue|project|stage|image|namespace|kind|algorithm)$/;
const ORDINARY_SHAPE =
  /^([a-z]{1,15}|[A-Z]?[a-z]{1,11}|[A-Z]{1,11}|v?[\d.,:-]{1,11}[a-z]{0,3}|\d+(\.\d+){3}(:\d+)?|([\w.+-]+@)?([a-z\d-]+\.)+[a-z]{2,}(:\d+)?|[a-z][\w-]*:\d{2,5}|[.~]{0,2}(\/[\w.@-]+)+\/?|[a-z][a-z\d+.-]*:\/\/\S*)$/;
/** What stands for a password in development, and is also an everyday word of a project. */
const STOCK_VALUE =
  /^(password|secret|changeme|example|default|postgres(ql)?|mariadb|mongodb|rabbitmq|localhost|development|production|testing|required|optional|enabled|disabled|undefined|string)$/i;
const NO_VALUE = /^(true|false|null|none|yes|no|on|off|[|>][+-]?|[[\]{}(),]*|\$\{?[A-Z_]+\}?)$/;
const SETTING =
  /^(?:[#;]+\s*)?(?:export\s+|-\s+)?["']?([\w./@-][\w./@:-]{0,199}?)["']?\s*(?:=(?!=*$)|=$(?<!\w{20}=)|:(?=\s|$))\s*(.*)$/;

type Setting = [name: string, value: string];

/** A long run of letters and digits that no person would choose for a name. */
export function looksRandom(text: string): boolean {
  if (/[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/i.test(text)) return true;
  return (text.match(/[A-Za-z\d]{12,}/g) ?? []).some((run) => {
    const turns = run.match(/\d+|[A-Z]?[a-z]+|[A-Z]/g)?.length ?? 0;
    return run.length >= 32 || (/\d/.test(run) && /\D/.test(run) ? turns >= 4 : turns * 3 > run.length);
  });
}

/** Reads UTF-8, or the UTF-16 that Windows PowerShell writes. */
export function decodeText(bytes: Buffer): string {
  return new TextDecoder(bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf-16le' : 'utf-8').decode(bytes);
}

export const linesOf = (text: string): string[] => text.split(/[\r\n]+/).map((line) => line.trim());

function flatten(value: unknown, name: string, into: Setting[], seen: Set<unknown>): Setting[] {
  if (typeof value === 'string' || typeof value === 'number') into.push([name, String(value)]);
  // A YAML alias can lead back to what holds it.
  if (typeof value !== 'object' || value === null || seen.has(value)) return into;
  seen.add(value);
  for (const [key, inner] of Object.entries(value))
    flatten(inner, Array.isArray(value) ? name : key, into, seen);
  return into;
}

function parsedSettings(text: string): Setting[] {
  if (text.length > PARSED_CHARACTERS) return [];
  for (const parse of [JSON.parse, parseToml, (source: string) => parseYaml(source, { logLevel: 'error' })]) {
    try {
      const parsed: unknown = parse(text);
      if (typeof parsed === 'object') return flatten(parsed, '', [], new Set());
    } catch {
      // It has another format.
    }
  }
  return [];
}

function settingsOfLine(line: string, isParsed: boolean): Setting[] {
  const [, name, rest = ''] = SETTING.exec(line) ?? [];
  if (name !== undefined) {
    const quoted = /^(["'`])((?:\\.|(?!\1).)*)/.exec(rest)?.[2];
    if (quoted !== undefined) return [[name, quoted]];
    if (isParsed && /^[[{]/.test(rest)) return [];
    // Formats differ on whether a `#` with no space before it starts a comment.
    return [rest.replace(/\s+[#;].*|,$/, ''), rest.replace(/\s*#.*|,$/, '')].map((value) => [name, value]);
  }
  const inner = [
    ...line.matchAll(/\b(password)\s+(\S+)$/g),
    ...line.matchAll(/<([\w-]{1,64})>([^<]+)</g),
    ...line.matchAll(/"([\w-]{1,64})"\s*:\s*"([^"]+)"/g),
  ].map(([, key = '', value = '']): Setting => [key, value]);
  const pgpass = /^[^:\s]+:(?:\d+|\*):[^:]+:[^:]+:(.+)$/.exec(line)?.[1];
  if (pgpass) return [['password', pgpass]];
  if (inner.length > 0 || /^([#;[{<]|\/\/\s|-----)/.test(line)) return inner;
  return isParsed ? [] : [['', line.replace(/["'`],?$/, '')]];
}

function isSecretName(name: string): boolean {
  return SECRET_KEY.test(name) || SECRET_NAME.test(name);
}

/** The secrets in a value whose name does not mark it as one. */
function secretsWithin(name: string, value: string): string[] {
  if (value.includes('://')) return value.split(/[/:@?&=#]/).filter(looksRandom);
  if (looksRandom(value) && !/\.[a-z]{2,}(:\d+)?$/.test(value)) return [value];
  return ORDINARY_NAME.test(name) || ORDINARY_SHAPE.test(value) ? [] : [value];
}

/** What a line has before the value of this name. */
function textBefore(value: string, name: string, line: string): string {
  const at = line.indexOf(value, Math.max(0, line.indexOf(name) + name.length));
  return line.slice(0, Math.max(0, at));
}

/** Each secret in a file's text, with what stands there instead. */
export function secretsIn(text: string): Map<string, string> {
  const found = new Map<string, string>();
  const add = (value: string, before = ''): void => {
    if (NO_VALUE.test(value)) return;
    if (value.length >= MIN_SECRET_LENGTH && !STOCK_VALUE.test(value)) {
      found.set(value, REDACTED).set(JSON.stringify(value).slice(1, -1), REDACTED);
      return;
    }
    // Only the name is repeated, because the rest of the line may hold other secrets.
    const name = /[\w.-]+\W{1,8}$/.exec(before.slice(-80))?.[0];
    if (name) found.set(name + value, name + REDACTED);
  };
  const take = ([written, whole]: Setting, line = ''): void => {
    const name = written.replace(/([a-z])([A-Z])|[.:-]/g, '$1_$2').toLowerCase();
    for (const value of linesOf(whole.replaceAll('\\n', '\n'))) {
      if (value.startsWith('-----')) continue;
      if (isSecretName(name)) add(value, textBefore(value, written, line));
      else for (const secret of secretsWithin(name, value)) add(secret);
    }
  };

  const lines = linesOf(text).filter(Boolean);
  const parsed = parsedSettings(text);
  for (const setting of parsed) take(setting);
  let isInKey = false;
  for (const line of lines) {
    // A file of one word is a token, and a key's last line may look like anything.
    if (isInKey && /^[\w+/=]+$/.test(line)) add(line);
    else if (lines.length === 1 && /^[^\s=:{]+=*$/.test(line) && !/^[A-Z_]+=$/.test(line)) add(line);
    else for (const setting of settingsOfLine(line, parsed.length > 0)) take(setting, line);
    if (line.includes('-----')) isInKey = !line.includes('-----END');
    for (const pattern of line.includes('-----BEGIN') ? [] : SECRET_PATTERNS)
      for (const [start, end] of findSecrets(line, pattern))
        add(line.slice(start, end), line.slice(0, start));
  }
  return found;
}

/** Only what is marked as a secret and looks like one, for text that need not be settings. */
export function knownSecretsIn(text: string): Map<string, string> {
  const values = SECRET_PATTERNS.flatMap((pattern) => findSecrets(text, pattern)).flatMap((range) =>
    linesOf(text.slice(...range)),
  );
  const isSecret = (value: string): boolean => value.length >= MIN_SECRET_LENGTH && /\d/.test(value);
  return new Map(values.filter(isSecret).map((value) => [value, REDACTED]));
}
