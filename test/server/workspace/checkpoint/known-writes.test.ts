import fc from 'fast-check';
import { expect, it } from 'vitest';
import { fileEntry, textOf } from '../../../../server/workspace/files/entries';
import { KnownWrites, withoutKnownWrites } from '../../../../server/workspace/checkpoint/known-writes';

const path = '/nowhere/a.txt';
const FIRST = Array.from({ length: 16 }, (_, index) => `line ${index}`);
const entryOf = (lines) => fileEntry(Buffer.from(`${lines.join('\n')}\n`), 0o644);

/** Plays edits of single lines. Gives the command's changes, and the file as the user alone would have left it. */
async function play(edits) {
  const known = new KnownWrites();
  const log = known.open();
  const [disk, usersOnly] = [[...FIRST], [...FIRST]];
  for (const [step, { byUser, line }] of edits.entries()) {
    const before = entryOf(disk);
    disk[line] = `${byUser ? 'user' : 'agent'} ${step}`;
    if (!byUser) continue;
    usersOnly[line] = disk[line];
    known.add([{ kind: 'write', path, before, after: entryOf(disk) }], 'editor');
  }
  const writes = log.take();
  const found = await withoutKnownWrites([{ path, before: entryOf(FIRST), after: entryOf(disk) }], writes);
  return { ...found, writes, usersOnly: textOf(entryOf(usersOnly)) };
}

const editsOn = (lineOf) =>
  fc
    .array(fc.record({ byUser: fc.boolean(), at: fc.nat(3) }), { minLength: 1, maxLength: 12 })
    .map((edits) => edits.map(({ byUser, at }) => ({ byUser, line: lineOf(byUser, at) })));

it("on lines of their own, putting a change back leaves exactly the user's edits", async () => {
  const apart = editsOn((byUser, at) => at * 4 + (byUser ? 2 : 0));
  const property = fc.asyncProperty(apart, async (edits) => {
    const { changes, entangled, usersOnly } = await play(edits);
    expect(entangled.size).toBe(0);
    const expected = edits.every(({ byUser }) => byUser) ? [] : [usersOnly];
    expect(changes.map(({ before }) => textOf(before))).toEqual(expected);
  });
  await fc.assert(property, { seed: 13, numRuns: 300 });
});

it("on the same lines, the user's edits survive too, or the file is one that is not put back", async () => {
  const property = fc.asyncProperty(
    editsOn((_, at) => at),
    async (edits) => {
      const { changes, entangled, usersOnly } = await play(edits);
      for (const { before } of changes.filter(() => !entangled.has(path)))
        expect(textOf(before)).toBe(usersOnly);
    },
  );
  await fc.assert(property, { seed: 13, numRuns: 300 });
});

it('a run of saves takes the room of one', async () => {
  const { writes } = await play(Array.from({ length: 100 }, () => ({ byUser: true, line: 1 })));
  expect(writes).toHaveLength(1);
});
