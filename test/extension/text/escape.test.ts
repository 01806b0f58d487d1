import { expect, test } from 'vitest';
import {
  codeBlock,
  commandLink,
  inlineCode,
  markdownText,
  markdownWithCode,
  plainLabel,
} from '../../../extension/text/escape';

test('plainLabel text has no icon, link, line break or reordering left in it', () => {
  const shown = plainLabel('$(bug) [go](command:x)\n\u202eexe');
  expect(shown).not.toMatch(/\$\(|\]\(|\n|\u202e/);
  expect(shown.replaceAll('\u200b', '')).toBe('$(bug) [go](command:x)⏎\\u202eexe');
});

test('every punctuation mark is escaped in Markdown, so that not even a bare address links', () => {
  expect(markdownText('![a](https://example.com) <b>')).toBe(
    '\\!\\[a\\]\\(https\\:\\/\\/example\\.com\\) \\<b\\>',
  );
});

test('code cannot end its own block', () => {
  expect(codeBlock('````\n[a](b)', 'diff')).toBe('`````diff\n````\n[a](b)\n`````');
  expect(inlineCode('`a`` [b](c)\n\n`')).toBe('``` `a`` [b](c)⏎⏎` ```');
});

test("a link's arguments cannot end the link", () => {
  const [, query] = /^\[rule\]\(command:x\?([^()\s]+)\)$/.exec(commandLink('rule', 'x', { path: 'a) (b' }));
  expect(JSON.parse(decodeURIComponent(query))).toEqual([{ path: 'a) (b' }]);
});

test('what a message sets off is shown as code, and nothing else in it is Markdown', () => {
  expect(markdownWithCode('Read `*.md` or [a](b)')).toBe('Read `*.md` or \\[a\\]\\(b\\)');
  expect(markdownWithCode('`a`` ![x](y) `b')).not.toMatch(/(?<!\\)[`[]/);
});
