import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { readScopeFile } from '../../../server/sessions/scope-file';

const folder = mkdtempSync(join(tmpdir(), 'airlock-'));
afterAll(() => rmSync(folder, { recursive: true }));

function read(content) {
  writeFileSync(join(folder, 'scope'), content);
  return readScopeFile(join(folder, 'scope'));
}

test.each([
  'write: [src, 2024]\nrun: npm test\n',
  '\uFEFF# Task\r\nWrite:\r\n  - src \r\n  - 2024\r\nRUN: npm test\r\n',
  '\uFEFF{\r\n\t"write": ["src", "2024"],\r\n\t"run": ["npm test"]\r\n}',
])('%j is read as a clean file is', (text) => {
  expect(read(text)).toEqual({ write: ['src', '2024'], run: ['npm test'] });
});

test.each([
  ['', 'it is empty'],
  ['- src', 'not a map'],
  ['wirte: src', '`wirte` is not an action'],
  ['read: a\nRead: b', '`read` is there twice'],
  ['read: a\nwrite: [b', 'line 2'],
  ['read: a\n---\nwrite: b', 'a second document'],
  ['read: *.md', 'Put quotes around'],
  ['read: { a: b }', '`read`'],
  ['read: ../up', 'read `../up`'],
  ['tool: create', '`server/tool`'],
  [Buffer.from('\uFEFFread: a', 'utf16le'), 'save it as UTF-8'],
  [JSON.stringify({ read: Array.from({ length: 1001 }, () => 'a') }), 'more than 1000 patterns'],
  ['#'.repeat(2 ** 20 + 1), 'larger than 1 MiB'],
])('bad file %# is refused with its cause', (content, cause) => {
  expect(() => read(content)).toThrow(cause);
});

test('a missing file and a folder are named', () => {
  expect(() => readScopeFile(join(folder, 'none'))).toThrow('none does not exist');
  expect(() => readScopeFile(folder)).toThrow('is not a file');
});
