import { expect, test } from 'vitest';
import { NetChanges } from '../../../../server/workspace/net-changes/net-changes';
import { useRewinding } from '../../../support/workspace/rewinding';

const lines = (text) => text.replaceAll(/./g, '$&\r\n');

test("takes back every session's calls since, keeps earlier ones and the user's edits, and can be undone and redone", async () => {
  const tree = { a: lines('abcdefg'), gone: { deep: { x: 'x' } }, script: 'echo' };
  const { agent, user, prompt, rewind, read, undo, redo, history, root } = useRewinding(tree);
  const changed = async () =>
    (await new NetChanges(history, root).list()).flatMap(({ files }) => files).length;
  await agent({ a: lines('Abcdefg') });
  const time = await prompt();
  const first = await agent({ a: lines('AbCdefg'), gone: null, made: { y: 'y' }, link: ['link', 'a'] });
  user({ a: lines('AbCd1fg'), made: { mine: 'mine' } });
  const second = await agent({ a: lines('AbCd1fG'), script: ['executable', 'echo'] }, { session: 'two' });
  const [before, listed] = [read(), await changed()];

  expect(await rewind(time)).toMatchObject({ calls: [first, second], merged: ['a'], left: [] });
  const rewound = { ...tree, a: lines('Abcd1fg'), made: { mine: 'mine' } };
  expect([read(), await changed()]).toEqual([rewound, 1]);
  expect(await undo()).toMatchObject({ rewind: true, restores: true });
  expect([read(), await changed()]).toEqual([before, listed]);
  await redo();
  expect([read(), await changed()]).toEqual([rewound, 1]);
  await redo(first);
  expect(read()).toEqual(before);
  expect(await undo()).toMatchObject({ call: second });
});

test('rewinds further after a rewind', async () => {
  const { agent, prompt, rewind, read } = useRewinding({ a: lines('abc') });
  const first = await prompt();
  await agent({ a: lines('aXc') });
  const second = await prompt();
  await agent({ a: lines('aYc') });
  await rewind(second);
  expect(read().a).toBe(lines('aXc'));
  await rewind(first);
  expect(read().a).toBe(lines('abc'));
});

test("an edit of the user's that an agent overwrote comes back", async () => {
  const { agent, user, prompt, rewind, read } = useRewinding({ a: lines('abc') });
  const time = await prompt();
  await agent({ a: lines('Xbc') });
  user({ a: lines('Xb1'), mine: 'mine' });
  await agent({ a: lines('YZ'), mine: null });
  await rewind(time);
  expect(read()).toEqual({ a: lines('ab1'), mine: 'mine' });
});

test("what cannot be told apart from the user's work stays, and is named", async () => {
  const { agent, user, prompt, rewind, read } = useRewinding({
    image: '\0old',
    a: 'old',
    dir: { x: 'x' },
    b: 'old',
  });
  const time = await prompt();
  await agent({ image: '\0agent', a: 'agent', dir: null, b: 'agent' });
  await agent({ unclaimed: 'whose?' }, { doubt: 'unclaimed' });
  user({ image: '\0mine', a: null, dir: 'a file of mine' });
  expect(await rewind(time)).toMatchObject({ paths: ['b'], left: ['a', 'dir', 'dir/x', 'image'] });
  expect(read()).toEqual({ image: '\0mine', dir: 'a file of mine', b: 'old', unclaimed: 'whose?' });
});

test('a folder that became a link, and a file that became a folder, come back', async () => {
  const tree = { dir: { x: 'inside' }, other: { x: 'elsewhere' }, file: 'text' };
  const { history, agent, prompt, rewind, read } = useRewinding(tree);
  const time = await prompt();
  await agent({ dir: null, file: null });
  await agent({ dir: ['link', 'other'], file: { y: 'y' } });
  await rewind(time);
  expect([read(), history.landings.slots().length]).toEqual([tree, 3]);
});

test("a renamed file gets its name back, with the user's edit", async () => {
  const { agent, user, prompt, rewind, read } = useRewinding({ a: lines('abcd') });
  const time = await prompt();
  await agent({ a: lines('Xbcd') });
  await agent({ a: null, lib: { b: lines('Xbcd') } });
  user({ lib: { b: lines('Xbc1') } });
  expect(await rewind(time)).toMatchObject({ merged: ['a'] });
  expect(read()).toEqual({ a: lines('abc1') });
});

test("the user's undos, redos and reverts since the prompt are kept like their edits", async () => {
  const { agent, prompt, rewind, read, undo, redo, history, root } = useRewinding({ c: lines('abc') });
  const [undone, redone] = [await agent({ a: 'early' }), await agent({ b: 'early' })];
  await undo(redone);
  const time = await prompt();
  await undo(undone);
  await redo(redone);
  await agent({ c: lines('aXc') });
  await agent({ c: lines('aYc') }, { session: 'two' });
  await new NetChanges(history, root).revert('two', ['c'], async () => {});
  await rewind(time);
  expect(read()).toEqual({ b: 'early', c: lines('abc') });
});

test('its undo keeps a later edit of other lines, and refuses to destroy one of the same line', async () => {
  const { agent, user, prompt, rewind, read, undo } = useRewinding({ a: lines('abcde'), b: 'old' });
  const time = await prompt();
  await agent({ a: lines('Xbcde'), b: 'new' });
  await rewind(time);
  user({ a: lines('1bcde') });
  await expect(undo()).rejects.toThrow(/^a changed after the rewind/);
  expect(read()).toEqual({ a: lines('1bcde'), b: 'old' });
  user({ a: lines('abcd1') });
  await undo();
  expect(read()).toEqual({ a: lines('Xbcd1'), b: 'new' });
});

test('a save between the plan and the landing stops all of it', async () => {
  const { agent, user, prompt, plan, read, history } = useRewinding({ a: 'old', b: 'old' });
  const time = await prompt();
  await agent({ a: 'new', b: 'new' });
  const { changes, origin, options } = await plan(time);
  user({ b: 'mine' });
  await expect(history.land(changes, origin, options)).rejects.toThrow(/changed meanwhile/);
  expect(read()).toEqual({ a: 'new', b: 'mine' });
});
