import { afterEach, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { scanRoot, ScanCache } from '../../../server/sandbox/scan';
import { progressIn, withProgress } from '../../../server/support/progress';
import { Checkpoint } from '../../../server/workspace/checkpoint/checkpoint';
import { CheckpointStore } from '../../../server/workspace/checkpoint/store';
import { useWorld } from '../../support/world';
import { ProgressBoard } from '../../../server/daemon/progress-board';

beforeEach(() => void vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval', 'performance'] }));
afterEach(() => void vi.useRealTimers());

function useBoard() {
  const board = new ProgressBoard();
  onTestFinished(() => board.close());
  return board;
}

/** Collects each new thing that somebody who works in `folder` is shown. */
function useShown(folder) {
  const shown = [];
  useBoard().follow((all) => {
    const text = progressIn([folder], all);
    if (text !== (shown.at(-1) ?? null)) shown.push(text);
  });
  return shown;
}

const spend = (milliseconds) => void vi.advanceTimersByTime(milliseconds);

test('work that ends within a second is never mentioned, however much of it follows', async () => {
  const listener = vi.fn();
  useBoard().follow(listener);
  for (let round = 0; round < 5; round++) await withProgress('/work', 'Landing', async () => spend(900));
  expect(listener).not.toHaveBeenCalled();
  expect(vi.getTimerCount()).toBe(0);
});

test('longer work is shown with its count or its share, and goes when it fails', async () => {
  const shown = useShown('/work/src');
  const work = withProgress('/work', 'Landing', async (progress) => {
    spend(1000);
    for (const counts of [{ done: 1200 }, { total: 4800 }, { done: 4800 }]) {
      Object.assign(progress, counts);
      spend(250);
    }
    throw new Error('the disk is full');
  });
  await expect(work).rejects.toThrow('the disk is full');
  expect(shown).toEqual(['Landing', 'Landing: 1,200 so far', 'Landing: 25%', 'Landing: 99%', null]);
});

test('a long part is shown in place of the whole, and only to those whom it concerns', async () => {
  const [shown, elsewhere] = [useShown('/work'), useShown('/work-2')];
  await withProgress('/work', 'Undoing', async () => {
    await withProgress('/work', 'A short part', async () => spend(500));
    await withProgress('/work', 'A long part', async () => spend(2000));
  });
  expect(shown).toEqual(['Undoing', 'A long part', 'Undoing', null]);
  expect(elsewhere).toEqual([]);
});

test('a slow search for files to hide counts its folders', async () => {
  const { workspace, path } = useWorld({ 'src/a/b': '' });
  const shown = useShown(workspace);
  const filter = { key: '', hides: () => (spend(1000), false), mayHideBeneath: () => true };
  await scanRoot({ path: workspace, access: 'write' }, filter, false, new ScanCache());
  expect(shown).toContain('Searching folders for files to hide: 2 so far');
  // A folder that is only read may lie anywhere.
  shown.length = 0;
  await scanRoot({ path: path('src'), access: 'read' }, filter, false, new ScanCache());
  expect(shown.slice(-2)).toEqual(['Searching folders for files to hide: 1 so far', null]);
});

test('a slow first copy of a workspace shows how much is done', async () => {
  const world = useWorld({ 'src/a': 'a', 'src/b': 'b', 'src/c': 'c', 'src/d': 'd' });
  const shown = useShown(world.path('src'));
  const { add } = CheckpointStore.prototype;
  const slowAdd = vi.spyOn(CheckpointStore.prototype, 'add').mockImplementation(function (bytes) {
    spend(1000);
    return add.call(this, bytes);
  });
  onTestFinished(() => slowAdd.mockRestore());
  await new Checkpoint(world.path('../copy'), [world.path('src')]).take();
  expect(shown).toEqual([...[25, 50, 75, 99].map((share) => `Copying files for undo: ${share}%`), null]);
});
