import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { fileEntry } from '../../../../server/workspace/files/entries';
import {
  hasConflictMarkers,
  mergeText,
  restoreEndings,
  unifiedDiff,
} from '../../../../server/workspace/files/text-edits';

const file = (text, mode = 0o644) => fileEntry(Buffer.from(text), mode);
const asInEditor = (text) => text.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n');
const texts = fc
  .tuple(
    fc.constantFrom('', '\uFEFF'),
    fc.array(fc.constantFrom('a', 'b', 'é', '\n', '\r\n', '\r'), { maxLength: 30 }),
  )
  .map(([bom, parts]) => bom + parts.join(''));

describe('restoreEndings', () => {
  it.each([
    ['a\r\nb\r\n', 'a\nc\n', 'a\r\nc\r\n'],
    ['a\r\nb\nc\r\n', 'a\nB\nc\n', 'a\r\nB\nc\r\n'],
    ['a\r\nb\n', 'top\na\nmiddle\nb\nend\n', 'top\r\na\r\nmiddle\r\nb\nend\n'],
    ['\uFEFFx=1', 'x=2', '\uFEFFx=2'],
    ['a\r\n', 'a', 'a'],
    ['a\r\nb', 'a\nb\n\n', 'a\r\nb\r\n\r\n'],
    ['a\nb\n', 'a\r\nc\r\n', 'a\nc\n'],
    ['', 'a\r\n', 'a\r\n'],
  ])('from %j, %j becomes %j', (model, edited, expected) => {
    expect(restoreEndings(edited, model)).toBe(expected);
  });

  it('gives back the model where nothing was edited', () => {
    fc.assert(
      fc.property(texts, (model) => restoreEndings(asInEditor(model), model) === model),
      { seed: 1, numRuns: 500 },
    );
  });

  it('changes nothing that an editor shows', () => {
    const property = fc.property(
      texts,
      texts.map(asInEditor),
      (model, edited) => asInEditor(restoreEndings(edited, model)) === edited,
    );
    fc.assert(property, { seed: 2, numRuns: 1000 });
  });
});

describe('mergeText', () => {
  it('joins edits of different lines, with their exact endings', () => {
    expect(mergeText('a\r\nb\nconstructor', 'A\r\nb\nconstructor', 'a\r\nb\nC\n\n')).toEqual({
      text: 'A\r\nb\nC\n\n',
      conflict: false,
    });
  });

  it('takes a new byte-order mark for no edit of the first line', () => {
    expect(mergeText('a\n', '\uFEFFa\n', 'b\n')).toEqual({ text: '\uFEFFb\n', conflict: false });
  });

  it('marks a clash and keeps both sides', () => {
    const { text, conflict } = mergeText('x\r\nn=1', 'x\r\nn=2', 'x\r\nn=3');
    expect(conflict).toBe(true);
    expect(text).toBe(
      'x\r\n<<<<<<< on disk (Airlock)\r\nn=2\r\n=======\r\nn=3\r\n>>>>>>> proposed (Airlock)\r\n',
    );
    expect(hasConflictMarkers(text)).toBe(true);
  });

  it("does not know git's markers", () => {
    expect(hasConflictMarkers('<<<<<<< HEAD\na\n=======\nb\n>>>>>>> topic\n')).toBe(false);
  });

  it('reports a clash rather than spend minutes on a file of equal lines', () => {
    const base = '0\n'.repeat(100_000);
    expect(mergeText(base, `1\n${base}`, `${base}2\n`).conflict).toBe(true);
  });
});

describe('unifiedDiff', () => {
  it('shows changed lines', () => {
    expect(unifiedDiff('a.txt', file('n=5\n'), file('n=7\n'))).toBe(
      '--- a/a.txt\n+++ b/a.txt\n@@ -1,1 +1,1 @@\n-n=5\n+n=7\n',
    );
    expect(unifiedDiff('a.txt', null, file('x\n'))).toBe('--- /dev/null\n+++ b/a.txt\n@@ -0,0 +1,1 @@\n+x\n');
  });

  it('shows modes and links', () => {
    expect(unifiedDiff('go.sh', file('x'), file('x', 0o755))).toMatch(
      /before: .*mode 644.*\nafter: .*mode 755/,
    );
    expect(unifiedDiff('l', null, { type: 'link', target: '../up' })).toContain('link to ../up');
  });

  it.each([
    ['2,000,000 bytes', 'x'.repeat(2_000_000)],
    ['2 bytes', [0x89, 0x50]],
  ])('shows size and hash for %s', (size, content) => {
    expect(unifiedDiff('f', null, file(content))).toMatch(
      new RegExp(`after: +${size}, mode 644, sha256 \\w{64}\n$`),
    );
  });

  it('says how much of a long diff is left out', () => {
    const diff = unifiedDiff('f', null, file(`${'x'.repeat(999)}\n`.repeat(900)));
    expect(diff.length).toBeLessThan(270_000);
    expect(diff).toMatch(/… \d+ more lines not shown/);
  });

  it('lets no name forge a line', () => {
    expect(unifiedDiff('a\n+forged', file('1\n'), file('2\n'))).not.toContain('\n+forged');
  });
});
