import { dirname, join } from 'node:path';
import { createContext, runInContext } from 'node:vm';
import { expect, test } from 'vitest';
import { projectFiles, readProjectFile } from '../support/manual';

const [MINUTE, DAY_MS, MIB, GIB] = [60_000, 86_400_000, 2 ** 20, 2 ** 30];
const UNITS = {
  KiB: 1024,
  MiB: MIB,
  GiB: GIB,
  ms: 1,
  second: 1000,
  minute: MINUTE,
  hour: 60 * MINUTE,
  day: DAY_MS,
  year: 365 * DAY_MS,
};

/** These bound a cache, a buffer, a timer or a message's wording, and no input meets them as a limit. */
const INNER_BOUNDS = `
  LARGEST_BUFFER_BYTES LARGEST_PIPE LONGEST_DELAY_MS LONGEST_TIMEOUT LONGEST_TIMER LONGEST_WAIT_MS MAX_CALLS
  MAX_CLIMB MAX_DETAIL MAX_ANNOUNCED MAX_WRAPPERS MAX_KEY_LENGTH MAX_LEAVES MAX_LISTED MAX_LOG_BYTES MAX_MESSAGES MAX_NAMED
  MAX_BAND_BYTES MAX_POINTER_BYTES MAX_MIXED_UNDERSCORES MAX_OUTPUT_LENGTH MAX_NAMED_LOSSES MAX_WATCHED
  MAX_NAME_LENGTH MAX_NOTES MAX_NOTE_DIFF MAX_PATHSPECS MAX_READINGS MAX_REMEMBERED MAX_SHAPE_FINDINGS
  MAX_SOCKET_PATH MAX_STALLS MAX_WORDS MOST_ACCESSES MOST_FILES MOST_HASHED MOST_LISTED`.split(/\s+/);

/** Each value links to a file. The link's title is a constant there, or `max` for a schema's `.max(…)`. */
const LINKED_VALUE = /\[([\d,]+) ?(\w*?)\]\((\S+) ['"]([\w.]+)['"]\)/g;

/** The first page has the limits that users meet, and the second those that only a maintainer does. */
const stated = ['docs/limits.md', 'server/README.md'].flatMap((page) =>
  [...readProjectFile(page).matchAll(LINKED_VALUE)].map(([, amount, unit, link, name]) => ({
    file: join(dirname(page), link),
    name,
    value: Number(amount.replaceAll(',', '')) * (unit ? (UNITS[unit] ?? UNITS[unit.slice(0, -1)]) : 1),
  })),
);

const context = createContext({ MINUTE, DAY_MS, MIB, GIB });
const evaluate = (code) => runInContext(`(${code})`, context);
const maximaIn = (source) =>
  [...source.matchAll(/(?<!Math)\.max\((\d[^,)]*|DAY_MS)/g)].map(([, code]) => evaluate(code));

function valuesOf(file, name) {
  const source = readProjectFile(file);
  if (name === 'max') return maximaIn(source);
  const [constant, key] = name.split('.');
  const code = new RegExp(`const ${constant}(?:: \\w+)? = ([^;]+);`).exec(source)?.[1];
  return code ? [key ? evaluate(code)[key] : evaluate(code)] : [];
}

test('each stated limit has the value that the code gives it', () => {
  expect(stated.filter(({ file, name, value }) => !valuesOf(file, name).includes(value))).toEqual([]);
});

test('each limit in the code is stated', () => {
  const missing = ['server', 'extension', 'policy-schema']
    .flatMap((folder) => projectFiles(folder, /\.tsx?$/))
    .flatMap((file) => {
      const source = readProjectFile(file);
      const known = stated
        .filter((limit) => limit.file === file)
        .map(({ name, value }) => (name === 'max' ? value : name.split('.')[0]));
      const constants = source.match(/(?<=const )(MAX|MOST|LARGEST|LONGEST)_\w+/g) ?? [];
      return [...constants, ...maximaIn(source)]
        .filter((limit) => !known.includes(limit) && !INNER_BOUNDS.includes(limit))
        .map((limit) => `${file} ${limit}`);
    });
  // That is the range of a port.
  expect(missing).toEqual(['policy-schema/schema.ts 65535']);
});
