import { execFileSync } from 'node:child_process';
import { truncateSync } from 'node:fs';
import { expect, it } from 'vitest';
import {
  displayPath,
  fileEntry,
  hashOf,
  readEntry,
  sameEntry,
  sideOf,
} from '../../../../server/workspace/files/entries';
import { useWorld } from '../../../support/world';

it('takes a snapshot, and follows no final link', () => {
  const world = useWorld({ a: '\uFEFFone\r\n', l: { link: 'a' } });
  const entry = readEntry(world.path('a'));
  world.write({ a: 'two' });
  expect(sideOf(entry)).toMatchObject({ type: 'file', size: 8, text: '\uFEFFone\r\n' });
  expect(readEntry(world.path('l'))).toEqual({ type: 'link', target: 'a' });
  expect(readEntry(world.path('a/beneath'))).toBeNull();
});

it('refuses a FIFO and a huge file', () => {
  const world = useWorld({ huge: '' });
  execFileSync('mkfifo', [world.path('fifo')]);
  truncateSync(world.path('huge'), 2 ** 33);
  expect(() => readEntry(world.path('fifo'))).toThrow('FIFO');
  expect(() => readEntry(world.path('huge'))).toThrow('larger than 64 MiB');
});

it('compares type, mode and bytes, wherever the bytes are', () => {
  const world = useWorld({ a: 'one' });
  const held = fileEntry(Buffer.from('one'), 0o644);
  expect(sameEntry(held, { ...held, content: { path: world.path('a') } })).toBe(true);
  expect(sameEntry(held, { ...held, mode: 0o755 })).toBe(false);
  expect(sameEntry(held, fileEntry(Buffer.from('two'), 0o644))).toBe(false);
  expect(hashOf({ type: 'link', target: 'one' })).not.toBe(hashOf(held));
});

it('gives no text for bytes that an editor would alter', () => {
  expect(sideOf(fileEntry(Buffer.from([0x63, 0xe9]), 0o644)).text).toBeNull();
  expect(sideOf(fileEntry(Buffer.from('ab', 'utf16le'), 0o644)).text).toBeNull();
});

it('shows paths from the workspace, and others in full', () => {
  expect(['/w/a/b', '/w/..a', '/wide/a'].map((path) => displayPath('/w', path))).toEqual([
    'a/b',
    '..a',
    '/wide/a',
  ]);
});
