import fc from 'fast-check';
import { expect, test } from 'vitest';
import { extendChain } from '../../../server/trace/chain';
import { findCalls, findTraces } from '../../../server/trace/find';
import { hostIn } from '../../../server/protocol/words/targets';
import { traceFiles } from '../../../server/trace/trace-files';
import { events, useFolder } from '../../support/trace/store';

test('the calls of overlapping sessions come out oldest first', () => {
  fc.assert(
    fc.property(fc.array(fc.constantFrom('a', 'b', 'c', 'd')), (sessions) => {
      const state = useFolder();
      for (const [index, session] of sessions.entries()) {
        const entry = { workspace: '/w', session, time: new Date(index).toISOString() };
        extendChain(traceFiles(state, '/w', session), {
          ...entry,
          events: events.allowed(`${index}`, 'read', 'a'),
        });
      }
      const found = [...findCalls(findTraces(state, '/w', {}), {})];
      expect(found.map(({ id, session }) => [Number(id), session])).toEqual([...sessions.entries()]);
    }),
    { seed: 6, numRuns: 25 },
  );
});

test.each([
  ['https://dev:x@API.example.com.:8443/a@b?c', 'api.example.com'],
  [' example.com:443', 'example.com'],
  ['[2001:db8::1]:443', '2001:db8::1'],
  ['2001:db8::1', '2001:db8::1'],
  ['bücher.example', 'xn--bcher-kva.example'],
])('the host in %j is %s', (target, host) => expect(hostIn(target)).toBe(host));
