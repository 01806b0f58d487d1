import { findNodeAtLocation, parseTree } from 'jsonc-parser';
import { parse as parseToml } from 'smol-toml';
import { SettingsFile } from '../agents/common/setup/settings-file';
import { Refusal } from '../support/errors';

/** A string on one line, in JSON or TOML. */
export const LITERAL = String.raw`"(?:[^"\\\n]|\\.)*"|'[^'\n]*'`;
const PROBE = 'airlock-probe';

type Span = [start: number, end: number];

/** Finds the parts of a server's entry in a settings file's text, so that an edit leaves the rest as it is. */
export interface Format {
  parse(text: string): unknown;
  command(text: string, entry: string[]): Span;
  /** Gives the offset just after the bracket that opens the entry's arguments. */
  args(text: string, entry: string[]): number;
  /** Gives an entry that has no arguments an empty list of them, and the reverse. */
  addArgs(text: string, entry: string[]): string;
  dropArgs(text: string, entry: string[]): string;
}

export function valueAt(value: unknown, keys: string[]): unknown {
  return keys.reduce((outer, key) => (outer as Record<string, unknown> | null | undefined)?.[key], value);
}

export function splice(text: string, [start, end]: Span, inserted: string): string {
  return text.slice(0, start) + inserted + text.slice(end);
}

function found<T>(part: T | undefined): T {
  if (part === undefined) throw new Refusal('its entry is written in a way that Airlock cannot edit');
  return part;
}

function jsonSpan(text: string, keys: string[]): Span {
  const { offset, length } = found(findNodeAtLocation(found(parseTree(text.replace(/^\ufeff/, ' '))), keys));
  return [offset, offset + length];
}

const JSON_ARGS = ', "args": []';

const json: Format = {
  parse: (text) => new SettingsFile('line', text).value,
  command: (text, entry) => jsonSpan(text, [...entry, 'command']),
  args: (text, entry) => jsonSpan(text, [...entry, 'args'])[0] + 1,
  addArgs(text, entry) {
    const [, end] = json.command(text, entry);
    return splice(text, [end, end], JSON_ARGS);
  },
  dropArgs(text, entry) {
    const [, end] = json.command(text, entry);
    if (text.startsWith(JSON_ARGS, end)) return splice(text, [end, end + JSON_ARGS.length], '');
    const settings = new SettingsFile('', text);
    settings.set([...entry, 'args'], undefined);
    return settings.text;
  },
};

/**
 * The TOML parser gives no positions, so callers try each likely place and check the result here. Gives null for
 * invalid TOML.
 */
function tomlAt(text: string, keys: string[]): unknown {
  try {
    return valueAt(toml.parse(text), keys);
  } catch {
    return null;
  }
}

function spansOf(text: string, pattern: string): Span[] {
  return [...text.matchAll(new RegExp(pattern, 'dgm'))].flatMap(
    ({ indices }) => indices?.slice(-1) ?? [],
  ) as Span[];
}

const toml: Format = {
  parse: (text) => parseToml(text.replace(/^\ufeff/, '')),
  command: (text, entry) =>
    found(
      spansOf(text, String.raw`command["']?\s*=\s*(${LITERAL})`).find(
        (span) => tomlAt(splice(text, span, `"${PROBE}"`), [...entry, 'command']) === PROBE,
      ),
    ),
  args: (text, entry) =>
    found(
      spansOf(text, String.raw`args["']?\s*=\s*\[()`).find(
        (span) => tomlAt(splice(text, span, `"${PROBE}",`), [...entry, 'args', '0']) === PROBE,
      ),
    )[0],
  addArgs(text, entry) {
    const [start, end] = toml.command(text, entry);
    const line = text.lastIndexOf('\n', start) + 1;
    const key = text.slice(line, start).replace(/command(?=["']?\s*=\s*$)/, 'args');
    const tries = [
      splice(text, [end, end], ', args = []'),
      splice(text, [line, line], `${key}[]${text.includes('\r\n') ? '\r\n' : '\n'}`),
    ];
    return found(tries.find((tried) => Array.isArray(tomlAt(tried, [...entry, 'args']))));
  },
  dropArgs(text, entry) {
    const tries = spansOf(text, String.raw`, args = \[\]|^[^\n=]*args["']?\s*=\s*\[\s*\]\r?\n`).map((span) =>
      splice(text, span, ''),
    );
    return tries.find((tried) => tomlAt(tried, [...entry, 'args']) === undefined) ?? text;
  },
};

export function formatOf(path: string): Format {
  return path.endsWith('.toml') ? toml : json;
}
