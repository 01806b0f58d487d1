import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { History } from '../../../server/workspace/history/history';
import { useTrees } from '../../support/workspace/trees';

test('a landing whose record has a wrong entry is logged and skipped, and the others stay', async () => {
  const { root, state, origin, stage } = useTrees({ a: '1' });
  const history = new History(state);
  await history.land(stage({ a: '2' }), origin());
  await history.land(stage({ a: '3' }), origin());
  const [damaged, whole] = history.landings.of(root);
  const path = join(history.landings.slotOf(damaged), 'record.json');
  writeFileSync(path, readFileSync(path, 'utf8').replace('"type":"file"', '"type":"fifo"'));
  const log = vi.spyOn(console, 'error').mockImplementation(() => {});
  onTestFinished(() => log.mockRestore());

  expect(new History(state).landings.of(root)).toEqual([whole]);
  expect(log.mock.calls.join()).toContain('changes.0.before.type');
});
