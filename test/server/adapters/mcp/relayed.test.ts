import { expect, test } from 'vitest';
import { expectRelayed, isRelayed, noteRelayed, takeMaker } from '../../../../server/adapters/mcp/relayed';

test('a server is relayed only in its workspace, for its agent, while it is connected', () => {
  const gate = {} as never;
  const closed = new AbortController();
  noteRelayed(gate, { root: '/a', server: 'notes', agent: 'codex' }, closed.signal);
  const asked = (root, server, agent) => isRelayed(gate, root, server, agent);
  expect(asked('/a', 'notes', 'codex')).toBe(true);
  expect([
    asked('/b', 'notes', 'codex'),
    asked('/a', 'other', 'codex'),
    asked('/a', 'notes', 'gemini'),
  ]).not.toContain(true);
  closed.abort();
  expect(asked('/a', 'notes', 'codex')).toBe(false);
});

test('a call that a hook announced is claimed once, and only by that call', () => {
  const gate = {} as never;
  const session = { workspace: { root: '/a' }, ended: new AbortController().signal } as never;
  expectRelayed(gate, { server: 'notes', tool: 'add_line', args: { text: 'x' } }, { session });
  const take = (args) => takeMaker(gate, '/a', { server: 'notes', tool: 'add.line', args })?.session;
  expect([take({ text: 'y' }), take({ text: 'x', more: 1 }), take({ text: 'x' })]).toEqual([
    undefined,
    session,
    undefined,
  ]);
});
