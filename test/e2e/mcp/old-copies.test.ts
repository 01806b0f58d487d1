import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { gemini, SETTINGS } from '../../support/agents/gemini';
import { useAgentWorld } from '../../support/agents/suite';
import { runInThisProcess } from '../../support/in-process';
import { useMcp, useMcpWorld } from '../../support/mcp';
import { useReviewer } from '../../support/reviewer';

runInThisProcess();

const lines = (text, ending = '\n') => text.replaceAll(/./g, `$&${ending}`);
const REFUSED = { isError: true, text: expect.stringContaining('after you read it') };

test("a reviewed write from an old copy is shown, and lands, with the user's save in it", async () => {
  const world = useMcpWorld({ a: lines('abcde', '\r\n') });
  const reviewer = await useReviewer(world);
  const { call } = await useMcp(world);
  await call('read', { path: 'a' });
  world.write({ a: lines('abcd1', '\r\n') });
  const written = call('write', { path: 'a', content: lines('Abcde') });
  await reviewer.approve(await reviewer.next());
  expect((await written).text).toContain('merged');
  expect(world.read('a')).toBe(lines('Abcd1', '\r\n'));
});

test('an allowed write from an old copy is merged or refused, and one from a true copy just lands', async () => {
  const world = useMcpWorld({ a: lines('abcde') }, 'defaults: { write: allow, delete: allow }');
  const { call } = await useMcp(world);
  const write = (text, path = 'a') => call('write', { path, content: lines(text) });
  await call('read', { path: 'a' });
  await call('edit', { path: 'a', oldText: 'a', newText: 'X' });
  expect((await write('Abcde')).text).toBe('Wrote a.');

  world.write({ a: lines('Abcd1') });
  // It reads again, but not the line that has changed.
  await call('read', { path: './a', limit: 2 });
  for (const text of ['ABcde', 'AXcde']) await write(text);
  expect(await write('AXcdE')).toMatchObject(REFUSED);
  expect(await call('delete', { path: 'a' })).toMatchObject(REFUSED);
  expect(world.read('a')).toBe(lines('AXcd1'));
  await call('read', { path: 'a', offset: 4 });
  expect((await write('AXcdE')).text).toBe('Wrote a.');

  rmSync(world.path('a'));
  expect(await write('again')).toMatchObject(REFUSED);
  await call('read', { path: 'b' });
  world.write({ b: 'mine\n' });
  expect(await write('new', 'b')).toMatchObject(REFUSED);
});

test("Gemini CLI's write_file, which makes no such check itself, gets the merged content", async () => {
  const world = await useAgentWorld(gemini, { a: lines('abcde') }, [
    { name: 'a', effect: 'allow', write: 'a' },
  ]);
  const [{ command }] = JSON.parse(world.read(SETTINGS)).hooks.BeforeTool[0].hooks;
  async function use(tool_name, tool_input) {
    const input = JSON.stringify({
      hook_event_name: 'BeforeTool',
      session_id: 'one',
      transcript_path: '',
      cwd: world.workspace,
      timestamp: new Date().toISOString(),
      tool_name,
      tool_input,
    });
    return (await world.start('sh', ['-c', command], { input }).done).stdout;
  }
  await use('read_file', { file_path: 'a' });
  world.write({ a: lines('abcd1') });
  expect(await use('write_file', { file_path: 'a', content: lines('abcdE') })).toContain('after you read it');
  const reply = JSON.parse(await use('write_file', { file_path: 'a', content: lines('Abcde') }));
  expect(reply.hookSpecificOutput.tool_input.content).toBe(lines('Abcd1'));
});
