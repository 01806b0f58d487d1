import { mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { filesToRead, folderScopes } from '../../../server/protocol/words/review-display';
import { progressStep } from '../../../server/protocol/review-progress';
import { approval } from '../../../server/protocol/reviews';
import { Proposal } from '../../../server/review/proposal';
import { ReviewQueue } from '../../../server/review/queue';
import { bytesOf, fileEntry, readEntry } from '../../../server/workspace/files/entries';

const LINES = 'one\ntwo\nthree\nfour\nfive\nsix\n';

/** A queue over a real folder, with one editor attached. An approval writes its files. */
function useQueue(files = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'airlock-queue-')));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const write = (name, text) => writeFileSync(join(root, name), text, { mode: 0o644 });
  for (const [name, text] of Object.entries(files)) write(name, text);
  const queue = new ReviewQueue(() => {});
  const editor = { repositories: new Set([root]), answers: true, unsaved: new Set() };
  queue.reviewers.all.add(editor);

  function propose(texts, heading = {}) {
    const changes = Object.entries(texts).map(([name, text]) => ({
      path: join(root, name),
      before: readEntry(join(root, name)),
      after: text === null ? null : fileEntry(Buffer.from(text), 0o644),
    }));
    const answer = queue.open({
      heading: { call: 'call-1', workspace: root, kept: false, remember: [], ...heading },
      repository: root,
      proposal: new Proposal(root, changes),
      expires: Date.now() + 3_600_000,
      judge: () => ({ effect: 'allow' }),
      async carryOut({ choice }) {
        for (const { path, after } of choice.changes) {
          if (after) writeFileSync(path, bytesOf(after));
          else rmSync(path);
        }
      },
    });
    const { id } = queue.list(editor).at(-1);
    const shown = () => queue.list(editor).find((review) => review.id === id);
    const act = (step) => queue.applyProgress(id, [progressStep.parse(step)]);
    return {
      id,
      answer,
      shown,
      act,
      type: (path, text, madeFrom = queue.diff(id, path).after.hash) =>
        act({ step: 'edit', path, text, madeFrom }),
      approve(more = {}) {
        const { revision, progress } = shown();
        return queue.approve(approval.parse({ id, revision, progress: progress.version, ...more }));
      },
    };
  }
  return {
    queue,
    editor,
    write,
    propose,
    read: (name) => readEntry(join(root, name)) && readFileSync(join(root, name), 'utf8'),
  };
}

test('whatever was skipped and typed, in any order, an approval lands what the review last showed', async () => {
  const names = ['a', 'b', 'c'];
  const step = fc.record({
    name: fc.constantFrom(...names),
    does: fc.constantFrom(true, false, 'x\n', 'y\n', null),
  });
  const property = fc.asyncProperty(fc.array(step, { maxLength: 12 }), async (steps) => {
    const { propose, read } = useQueue(Object.fromEntries(names.map((name) => [name, 'old\n'])));
    const review = propose(Object.fromEntries(names.map((name) => [name, 'new\n'])));
    const [skipped, typed] = [{}, {}];
    for (const { name, does } of steps) {
      if (typeof does === 'boolean')
        review.act({ step: 'skip', path: name, skipped: (skipped[name] = does) });
      else review.type(name, (typed[name] = does));
    }
    await review.approve();
    expect(names.map(read)).toEqual(
      names.map((name) => (skipped[name] ? 'old\n' : (typed[name] ?? 'new\n'))),
    );
  });
  await fc.assert(property, { seed: 16, numRuns: 60 });
});

test('an approval is not taken where another window has skipped a file since', async () => {
  const review = useQueue().propose({ a: 'a\n', b: 'b\n' });
  const seen = review.shown().progress.version;
  review.act({ step: 'skip', path: 'a', skipped: true });
  expect(await review.approve({ progress: seen })).toMatchObject({ state: 'shown-again' });
});

test.each(['before', 'after'])(
  "typing that arrives %s a save keeps both, and the file's endings",
  async (when) => {
    const saved = (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`;
    const { queue, propose, write, read } = useQueue({ a: saved(LINES) });
    const review = propose({ a: saved(LINES.replace('one', 'agent')) });
    const { hash } = queue.diff(review.id, 'a').after;
    const type = () => review.type('a', LINES.replace('one', 'typed'), hash);
    review.act({ step: 'view', path: 'a', viewed: true });
    if (when === 'before') type();
    write('a', saved(LINES.replace('six', 'saved')));
    queue.filesChanged();
    if (when === 'after') type();
    expect(review.shown().progress.viewed).toEqual([]);
    await review.approve();
    expect(read('a')).toBe(saved(LINES.replace('one', 'typed').replace('six', 'saved')));
  },
);

test('typing that clashes with a save does not land with its markers', async () => {
  const { queue, propose, write } = useQueue({ a: LINES });
  const review = propose({ a: LINES.replace('one', 'agent') });
  review.type('a', LINES.replace('one', 'agent').replace('six', 'typed'));
  write('a', LINES.replace('six', 'saved'));
  queue.filesChanged();
  await expect(review.approve()).rejects.toThrow('a still has conflict markers');
});

test("of two agents' edits to one file, the second is shown merged, and one approval lands it", async () => {
  const { propose, read } = useQueue({ a: LINES });
  const [first, second] = [
    propose({ a: LINES.replace('one', '1') }),
    propose({ a: LINES.replace('six', '6') }),
  ];
  await first.approve();
  expect(await second.approve()).toEqual({ state: 'approved' });
  expect(read('a')).toBe(LINES.replace('one', '1').replace('six', '6'));
});

test('a file that is saved while its deletion waits goes only when the person says so again', async () => {
  const { queue, propose, write, read } = useQueue({ a: LINES });
  const review = propose({ a: null });
  write('a', 'saved\n');
  queue.filesChanged();
  await expect(review.approve()).rejects.toThrow('skip it, or delete it anyway');
  await review.approve({ overwrite: ['a'] });
  expect(read('a')).toBe(null);
});

test('comments reach the agent with their file and line, with either answer', async () => {
  const { queue, propose } = useQueue({ a: LINES });
  const [denied, approved] = [propose({ a: 'first\nsecond\n' }), propose({ b: 'only\n' })];
  denied.act({
    step: 'comment',
    comment: { id: '1', path: 'a', line: 3, side: 'before', text: 'Keep this.' },
  });
  denied.act({ step: 'comment', comment: { id: '2', path: 'a', line: 1, endLine: 2, text: 'Why?\r\nSay.' } });
  queue.deny(denied.id, undefined);
  expect((await denied.answer).reason).toBe(
    'Mend what these comments say, then try again:\n- a:1-2 (`first`): Why?\n  Say.\n- a:3 (before your change, `three`): Keep this.',
  );
  approved.act({ step: 'comment', comment: { id: '1', path: 'b', line: 1, text: 'Nice.' } });
  await approved.approve();
  expect((await approved.answer).remarks).toContain('- b:1 (`only`): Nice.');
});

test('an edited command is kept with the review, and is what an approval runs', async () => {
  const review = useQueue().propose({}, { editable: 'command' });
  review.act({ step: 'edit-call', text: 'npm test\n' });
  await review.approve();
  expect((await review.answer).command).toBe('npm test');
});

test('a new grant does not land a review that the person has begun to change', async () => {
  const { queue, propose, read } = useQueue();
  const [begun, untouched] = [propose({ a: 'a\n' }), propose({ b: 'b\n' })];
  begun.act({ step: 'skip', path: 'a', skipped: true });
  queue.reconsider();
  await untouched.answer;
  expect([read('a'), read('b'), queue.endingOf(begun.id)]).toEqual([null, 'b\n', null]);
});

test('a review outlives a slow reload, and when it does end, the typing goes on in the shelved one', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const { queue, editor, propose, read } = useQueue();
  const review = propose({ a: 'agent\n' });
  review.type('a', 'typed\n');
  queue.reviewers.remove(editor);
  queue.reviewersChanged();
  vi.advanceTimersByTime(299_000);
  expect(queue.endingOf(review.id)).toBe(null);
  vi.advanceTimersByTime(1000);
  expect(queue.endingOf(review.id)).toMatchObject({
    answer: 'expired',
    why: expect.stringContaining('no reviewer'),
  });
  await propose({ a: 'agent\n' }, { kept: true }).approve();
  expect(read('a')).toBe('typed\n');
});

test('a rename is read as one file with its own line counts, and a lock file comes last', () => {
  const { propose } = useQueue({ old: LINES });
  const review = propose({
    'Cargo.lock': 'x\n',
    new: LINES.replace('two', '2\n2'),
    old: null,
    picture: '\0',
  });
  expect(filesToRead(review.shown())).toMatchObject([
    { path: 'new', renamedFrom: 'old', lines: { added: 2, removed: 1 } },
    { path: 'picture', lines: undefined },
    { path: 'Cargo.lock', lines: { added: 1, removed: 0 } },
  ]);
});

test.each([
  ['write', 'src/ui/a.ts', ['src/ui']],
  ['write', 'a.ts', []],
  ['write', './a.ts', []],
  ['read', '~/notes.txt', []],
  ['read', '/etc/hosts', []],
  ['run', 'scripts/test.sh', []],
])('the folder offered for %s %s is %j', (action, pattern, folders) => {
  expect(folderScopes([{ action, pattern }]).map((scope) => scope.pattern)).toEqual(folders);
});

test('a comment stays with its line, and the counts follow, when a hunk above it is rejected', async () => {
  const proposed = LINES.replace('two', 'new\nnewer\ntwo').replace('five', 'FIVE');
  const { queue, propose } = useQueue({ 'a.txt': LINES });
  const { act, shown, id, answer } = propose({ 'a.txt': proposed });
  const madeFrom = queue.diff(id, 'a.txt').after.hash;
  act({ step: 'comment', comment: { id: 'c', path: 'a.txt', side: 'after', line: 7, text: 'Why?' } });
  act({ step: 'edit', path: 'a.txt', text: LINES.replace('five', 'FIVE!'), madeFrom });
  expect(shown()).toMatchObject({
    files: [{ lines: { added: 1, removed: 1 } }],
    progress: { comments: [{ line: 5 }] },
  });
  queue.deny(id);
  expect(JSON.stringify(await answer)).toContain('a.txt:5 (`FIVE!`): Why?');
});

test('no grant is offered for a skipped file, nor for the other half of its rename', () => {
  const scope = (action, pattern) => ({ action, pattern });
  const remember = [
    scope('delete', 'a\\*.txt'),
    scope('write', 'b.txt'),
    scope('delete', 'old'),
    scope('write', 'new'),
  ];
  const { act, shown } = useQueue({ 'a*.txt': 'a\n', old: LINES }).propose(
    { 'a*.txt': null, 'b.txt': 'b\n', old: null, new: LINES },
    { remember },
  );
  expect(shown().remember).toEqual(remember);
  for (const path of ['a*.txt', 'new']) act({ step: 'skip', path, skipped: true });
  expect(shown().remember).toEqual([scope('write', 'b.txt')]);
});
