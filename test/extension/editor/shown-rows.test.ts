import { expect, test } from 'vitest';
import { ShownRows } from '../../../extension/editor/shown-rows';

/** Shows `data`, which maps a row's id to its children, with `session` open. */
async function show(data) {
  const root = { id: 'root' };
  const shown = new ShownRows(JSON.stringify, async ({ id }) => structuredClone(data[id] ?? []));
  const [session] = await shown.childrenOf(root);
  const files = await shown.childrenOf(session);
  const redrawn = async () => (await shown.update(root)).map(({ id }) => id);
  return { shown, session, files, redrawn };
}

test('only a row that differs is drawn again, and it stays the same object', async () => {
  const data = { root: [{ id: 'session' }], session: [{ id: 'a' }, { id: 'b', skipped: true }] };
  const { files, redrawn } = await show(data);
  data.a = [{ id: 'a hunk that nobody has opened' }];
  expect(await redrawn()).toEqual([]);
  data.session[1] = { id: 'b', label: 'new' };
  expect(await redrawn()).toEqual(['b']);
  expect(files[1]).toEqual({ id: 'b', label: 'new' });
});

test('a row that goes redraws its parent alone, and a closed parent waits until it is opened', async () => {
  const data = { root: [{ id: 'session' }], session: [{ id: 'a' }, { id: 'b' }] };
  const { shown, session, files, redrawn } = await show(data);
  data.session.shift();
  shown.setCollapsed(session, true);
  expect(await redrawn()).toEqual([]);
  shown.setCollapsed(session, false);
  expect(await redrawn()).toEqual(['session']);
  expect((await shown.childrenOf(session))[0]).toBe(files[1]);
});
