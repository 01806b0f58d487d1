import { expect, test } from 'vitest';
import { entriesOf, entriesQuotedIn, searchEntries } from '../../server/support/troubleshooting';
import { projectFiles, readProjectFile } from '../support/manual';

const page = readProjectFile('docs/troubleshooting.md');
const entries = entriesOf(page);
const messages = entries.flatMap(({ line, messages: all }) => all.map((message) => ({ line, message })));
const headings = (found) => found.map((entry) => entry.messages[0]);

/** The source's lines that are no comment. A message may start with a capital only where it is shown. */
const code = ['server', 'extension']
  .flatMap((folder) => projectFiles(folder, /\.(ts|sh)$/))
  .flatMap((path) => readProjectFile(path).toLowerCase().split('\n'))
  .filter((line) => !/^\s*(\/\/|\/?\*|#)/.test(line));

test.each(messages)('"$message" is a message of the product', ({ message }) => {
  const parts = message.split('…').map((part) => part.trim().toLowerCase());
  expect(code.some((line) => parts.every((part) => line.includes(part)))).toBe(true);
});

test.each(messages)('"$message" leads to its entry, by words that any shell takes', ({ line, message }) => {
  const [pointer] = entriesQuotedIn(entries, `Airlock: ${message.replaceAll('…', '/a/b.txt')}. And more.`);
  expect(pointer).toMatchObject({ line, words: expect.stringMatching(/^[a-z\d ]+$/) });
  expect(searchEntries(entries, pointer.words)[0].line).toBe(line);
});

test.each([
  ['NO  Reviewer', ['No reviewer is attached']],
  ['overlayfs container', ['An overlay cannot be mounted']],
  ['there is nothing to undo', []],
  ['.*', []],
])('a search for "%s" finds %j', (typed, expected) => {
  expect(headings(searchEntries(entries, typed))).toEqual(expected);
});

test('a page with CRLF line endings has the same entries', () => {
  const again = entriesOf(page.replaceAll('\n', '\r\n'));
  expect(again.map((entry) => ({ ...entry, text: entry.text.replaceAll('\r', '') }))).toEqual(entries);
});
