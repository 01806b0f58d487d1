import { expect, test } from 'vitest';
import { useRewinding } from '../../../support/workspace/rewinding';

const lines = (text) => text.replaceAll(/./g, '$&\n');

test('a line keeps its call through the edits of agents and of the user around it', async () => {
  const { agent, user, blame } = useRewinding({ a: lines('abc') });
  const first = await agent({ a: lines('aXbc') });
  user({ a: lines('12aXbc') });
  const second = await agent({ a: lines('Y12aXc') });
  for (let more = 0; more < 25; more++) await agent({ a: `${lines('Y12aXc')}count ${more}\n` });
  expect(await blame('a', lines('3Y12aXc'))).toEqual([null, second, null, null, null, first, null]);
});

test('a block that is cut and pasted keeps its author, whoever moves it', async () => {
  const block = 'function total(cart) {\n  return sum(cart);\n}\n';
  const { agent, user, blame } = useRewinding({ a: lines('abcdefgh') });
  const call = await agent({ a: block + lines('abcdefgh') });
  user({ a: lines('abcd') + block + lines('efgh') });
  expect((await blame('a')).slice(3, 8)).toEqual([null, call, call, call, null]);
  await agent({ a: lines('bcdefgh') + block + lines('a') });
  expect((await blame('a')).slice(6)).toEqual([null, call, call, call, null]);
});

test("a formatter and other line endings change no author, and a rewritten line is the user's", async () => {
  const { agent, blame } = useRewinding();
  const call = await agent({ a: 'if (a){\nb=1\n}\n' });
  expect(await blame('a', '\ufeffif (a) {\r\n  b = 2\r\n}\r\n')).toEqual([call, null, call]);
});

test('a line that an agent removes and writes again belongs to the later call', async () => {
  const { agent, blame } = useRewinding({ a: lines('a') });
  await agent({ a: lines('aX') });
  await agent({ a: lines('a') });
  const again = await agent({ a: lines('aX') });
  expect(await blame('a')).toEqual([null, again]);
});

test('an undo, a redo, a rewind and a switch of branch bring back the earlier authors', async () => {
  const { agent, user, blame, undo, redo, prompt, rewind } = useRewinding({ a: lines('ab') });
  const first = await agent({ a: lines('Xb') });
  const time = await prompt();
  const second = await agent({ a: lines('Y') });
  await undo();
  expect(await blame('a')).toEqual([first, null]);
  await redo();
  expect(await blame('a')).toEqual([second]);
  user({ a: lines('Y1') });
  await rewind(time);
  expect(await blame('a')).toEqual([first, null, null]);

  user({ a: lines('other') });
  await agent({ a: lines('otherZ') });
  expect(await blame('a', lines('Xb1'))).toEqual([first, null, null]);
});

test('a file is followed through renames by an agent and by the user', async () => {
  const { agent, user, blame } = useRewinding({ a: lines('abcd'), unrelated: lines('wxyz') });
  const first = await agent({ a: lines('abcdX') });
  const renaming = await agent({ a: null, unrelated: null, b: lines('abcdXY') });
  const expected = [null, null, null, null, first, renaming];
  expect(await blame('b')).toEqual(expected);
  user({ b: null, c: lines('abcdXY'), fresh: lines('X123') });
  expect([await blame('c'), await blame('fresh')]).toEqual([expected, [null, null, null, null]]);
  const last = await agent({ c: lines('abcdXYZ') });
  expect(await blame('c')).toEqual([...expected, last]);
});

test("changes that nobody has claimed are not called an agent's", async () => {
  const { agent, blame } = useRewinding({ a: lines('a') });
  await agent({ a: lines('aX') }, { doubt: 'unclaimed' });
  expect(await blame('a')).toEqual([null, null]);
});
