import { expect, test } from 'vitest';
import { expectRelayed, isRelayed, noteRelayed, takeMaker } from '../../../../server/adapters/mcp/relayed';

const served = { root: '/a', server: 'notes', agent: 'codex', lineage: ['client', 'shell'] };
const open = new AbortController().signal;

const sessionOf = (process?) =>
  ({ workspace: { root: '/a' }, state: { identity: { agent: 'codex' } }, ended: open, process }) as never;
const gateWith = (...all) =>
  ({
    services: { sessions: { all, bindingOf: ({ process }) => ({ agent: { identity: process } }) } },
  }) as never;

test('a server is relayed only in its workspace, for its agent, while it is connected', () => {
  const gate = gateWith(sessionOf('client'), sessionOf());
  const closed = new AbortController();
  noteRelayed(gate, served, closed.signal);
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

test("one run's wrapped server does not vouch for another run's server of that name", () => {
  const gate = gateWith(sessionOf('client'), sessionOf('second'));
  noteRelayed(gate, served, open);
  expect(isRelayed(gate, '/a', 'notes', 'codex')).toBe(false);
  noteRelayed(gate, { ...served, lineage: ['second', 'shell'] }, open);
  expect(isRelayed(gate, '/a', 'notes', 'codex')).toBe(true);
});

const use = (args, tool = 'add.line') => ({ server: 'notes', tool, args });

test('a call that a hook announced is claimed once, and only by that call', () => {
  const session = sessionOf();
  const gate = gateWith(session);
  expectRelayed(gate, use({ text: 'x' }, 'add_line'), { session });
  const take = (args) => takeMaker(gate, served, use(args))?.session;
  expect([take({ text: 'y' }), take({ text: 'x', more: 1 }), take({ text: 'x' })]).toEqual([
    undefined,
    session,
    undefined,
  ]);
});

test("a call stays in the session of its client's process, whatever was announced", () => {
  const [own, foreign] = [sessionOf('client'), sessionOf('second')];
  const gate = gateWith(own, foreign);
  expectRelayed(gate, use({ text: 'x', dropped: true }), { session: own });
  expectRelayed(gate, use({ text: 'x' }), { session: foreign });
  expect(takeMaker(gate, served, use({ text: 'x' })).session).toBe(own);
});
