import { expect, test } from 'vitest';
import { RelayRegistry } from '../../../server/mcp/relay-registry';

const served = { root: '/a', server: 'notes', agent: 'codex', lineage: ['client', 'shell'] };
const open = new AbortController().signal;

const sessionOf = (process?, root = '/a', agent = 'codex') =>
  ({ workspace: { root }, state: { identity: { agent } }, ended: open, process }) as never;
const registryWith = (...openSessions) =>
  new RelayRegistry({ openSessions, agentProcessOf: ({ process }) => ({ identity: process }) } as never);

test('a server is relayed only in its workspace, for its agent, while it is connected', () => {
  const relays = registryWith(sessionOf('client'), sessionOf());
  const closed = new AbortController();
  relays.connect(served, closed.signal);
  const asked = (root, server, agent) => relays.isRelayed(sessionOf(undefined, root, agent), server);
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
  const runs = [sessionOf('client'), sessionOf('second'), sessionOf()];
  const relays = registryWith(...runs);
  relays.connect({ ...served, agent: undefined }, open);
  expect(runs.map((session) => relays.isRelayed(session, 'notes'))).toEqual([true, false, false]);
});

const use = (args, tool = 'add.line') => ({ server: 'notes', tool, args });

test('a call that a hook announced is claimed once, and only by that call', () => {
  const session = sessionOf();
  const relays = registryWith(session);
  relays.announce(use({ text: 'x' }, 'add_line'), { session });
  const take = (args) => relays.takeOrigin(served, use(args))?.session;
  expect([take({ text: 'y' }), take({ text: 'x', more: 1 }), take({ text: 'x' })]).toEqual([
    undefined,
    session,
    undefined,
  ]);
});

test("a call stays in the session of its client's process, whatever was announced", () => {
  const [own, foreign] = [sessionOf('client'), sessionOf('second')];
  const relays = registryWith(own, foreign);
  relays.announce(use({ text: 'x', dropped: true }), { session: own });
  relays.announce(use({ text: 'x' }), { session: foreign });
  expect(relays.takeOrigin(served, use({ text: 'x' })).session).toBe(own);
});
