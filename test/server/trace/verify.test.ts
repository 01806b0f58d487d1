import { createHash } from 'node:crypto';
import { appendFileSync, cpSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { findTraces } from '../../../server/trace/find';
import { verifyTrace } from '../../../server/trace/verify';
import { events, useStore } from '../../support/trace/store';

/** A trace of seven events. */
async function useTrace() {
  const made = useStore();
  await made.start();
  for (const id of ['c1', 'c2', 'c3']) await made.add(events.allowed(id, 'read', `${id}.ts`));
  return {
    ...made,
    verify: (session = 's1') => verifyTrace(findTraces(made.state, made.workspace, { session })[0]),
    rewrite: (change) => {
      const lines = readFileSync(made.files.events, 'utf8').split(/(?<=\n)/);
      writeFileSync(made.files.events, change(lines).join(''));
    },
  };
}

function rehash(lines) {
  let hash = 's1';
  return lines.map((line) => {
    const body = line.slice(75, -1);
    hash = createHash('sha256')
      .update(hash + body)
      .digest('hex');
    return `{"hash":"${hash}",${body}\n`;
  });
}
const edit = (lines) => lines.map((line) => line.replace('c2.ts', 'c9.ts'));

test("the manual's recipe gives the stored hashes", async () => {
  const { rewrite, verify } = await useTrace();
  rewrite(rehash);
  expect(verify()).toMatchObject({ ok: true, events: 7 });
});

test.each([
  ['changed', 4, 'event 4 was changed', edit],
  [
    'changed',
    7,
    'event 7 or an earlier one was changed, and the hashes made anew',
    (all) => rehash(edit(all)),
  ],
  ['removed', 3, 'events 3 to 4 were removed', (all) => all.toSpliced(2, 2)],
  ['removed', 1, 'event 1 was removed', (all) => all.slice(1)],
  ['reordered', 2, 'event 3 stands where event 2 should', ([a, b, c, ...rest]) => [a, c, b, ...rest]],
  ['reordered', 4, 'event 3 stands where event 4 should', (all) => all.toSpliced(3, 0, all[2])],
  ['cut-off', 6, 'events 6 to 7 were cut off', (all) => all.slice(0, 5)],
  ['cut-off', 7, 'event 7 was cut off', (all) => all.with(6, all[6].slice(0, 30))],
  ['cut-off', 1, 'events 1 to 7 were cut off', () => []],
])('%s at line %i: %s', async (kind, line, message, change) => {
  const { rewrite, verify, add } = await useTrace();
  rewrite(change);
  expect(verify().problem).toEqual({ kind, line, message });

  await add(events.allowed('c4', 'read', 'a'));
  expect(verify().problem?.line, 'later events do not cover it up').toBeOneOf([line, line + 1]);
});

test('any changed byte is found, on its line', async () => {
  const { files, verify } = await useTrace();
  const whole = readFileSync(files.events);
  fc.assert(
    fc.property(fc.nat(whole.length - 1), fc.integer({ min: 1, max: 255 }), (at, flip) => {
      writeFileSync(files.events, whole.with(at, whole[at] ^ flip));
      expect(verify().problem?.line).toBe(whole.toString('latin1', 0, at).split('\n').length);
    }),
    // The number, time and format of the first event are read before the chain is.
    { seed: 6, numRuns: 200, examples: Array.from({ length: 60 }, (_, index) => [75 + index, 1]) },
  );
});

test('a crash at any point of an append loses no acknowledged event', async () => {
  const { files, add, verify, store, workspace } = await useTrace();
  const [head, before] = [files.head, files.events].map((path) => readFileSync(path));
  await add(events.allowed('torn', 'read', 'a'));
  const after = readFileSync(files.events);
  const cut = fc.integer({ min: before.length, max: after.length });
  await fc.assert(
    fc.asyncProperty(cut, async (size) => {
      writeFileSync(files.head, head);
      writeFileSync(files.events, after);
      truncateSync(files.events, size);
      rmSync(files.summary, { force: true });
      expect(verify().ok).toBe(true);
      await add(events.allowed('c4', 'read', 'a'));
      expect(verify().ok).toBe(true);
      const ids = store.calls(workspace, 's1').map(({ id }) => id);
      expect(ids.filter((id) => id !== 'torn')).toEqual(['c1', 'c2', 'c3', 'c4']);
    }),
    { seed: 6, numRuns: 20, examples: [[after.length]] },
  );
});

test('a lost head is reported, also after the session goes on', async () => {
  const { files, add, verify } = await useTrace();
  rmSync(files.head);
  expect(verify().problem?.kind).toBe('head');
  await add(events.allowed('c4', 'read', 'a'));
  expect(verify().problem?.kind).toBe('head');
});

test("a copy of one session's trace does not pass for another's", async () => {
  const { files, verify } = await useTrace();
  cpSync(files.folder, files.folder.replace(/s1$/, 's2'), { recursive: true });
  expect(verify('s2').problem?.message).toBe('this is the trace of another session');
});

test('a trace of a later format is neither read nor added to', async () => {
  const { files, add, verify } = await useTrace();
  writeFileSync(files.head, '{"format":2}');
  appendFileSync(files.events, 'later');
  await expect(add(events.outcome('c1'))).rejects.toThrow('has format 2');
  expect(() => verify()).toThrow('has format 2');
  expect(readFileSync(files.events, 'utf8')).toMatch(/later$/);
});
