import { createPatch } from 'diff';
import { vi } from 'vitest';
import { events } from './store';

const { access, accesses, allowed, answer, call, connection, denied, outcome, review } = events;

export const MARKUP = '<img src=x onerror=alert(1)></script>\u001b[2J\u202e';

const before = 'export function total(items) {\n  return sum(items);\n}\n';
const patch = (line) => createPatch('src/cart.ts', before, before.replace('return sum(items);', line));
const diff = {
  path: 'src/cart.ts',
  proposed: patch('return sum(items) * 0.9;'),
  landed: patch('return sum(items) * (1 - discount);'),
};
const first = { prompt: 'p1' };
const second = { prompt: 'p2' };
const explorer = { ...first, subagent: 'a1', agent: 'claude-code/Explore' };
const asked = { effect: 'ask', source: '.airlock/policy.yaml:2', reason: 'Writes are reviewed.' };
const secret = { rule: 'no-secrets', source: '.airlock/policy.yaml:4', reason: 'Secrets stay with people.' };

/** Seconds that pass, and what is then recorded. */
const steps = [
  [1, { type: 'prompt', prompt: 'p1', text: 'Add a discount to the cart total' }],
  [3, ...allowed('call-1', 'read', 'src/cart.ts', first)],
  [2, call('call-2', 'delegate', 'Explore', first)],
  [3, ...allowed('call-3', 'read', 'src/prices.ts', explorer)],
  [4, ...denied('call-4', 'read', '.env', { ...explorer, ...secret })],
  [3, ...denied('call-5', 'run', 'cat .env', { ...explorer, ...secret })],
  [3, outcome('call-2')],
  [4, call('call-6', 'write', 'src/cart.ts', { ...first, ...asked }), review('call-6')],
  [21, answer('call-6', 'modified')],
  [
    0,
    accesses(
      'call-6',
      [access('write', 'src/cart.ts', { ...asked, kind: 'modify', outcome: 'modified' })],
      [diff],
    ),
  ],
  [0, outcome('call-6', 'modified', { note: 'A person changed your edit before it landed.' })],
  [9, { type: 'prompt', prompt: 'p2', text: 'Run the tests' }],
  [2, call('call-7', 'run', 'API_TOKEN=fake123 npm test', second)],
  [
    2,
    accesses('call-7', [
      connection('api.example.com'),
      connection('metrics.example.net', {
        effect: 'deny',
        outcome: 'denied',
        source: '.airlock/policy.yaml:3',
        reason: 'No rule matches, and the default for net is deny.',
        connection: { ...connection('metrics.example.net').connection, address: null, sent: 0, received: 0 },
      }),
    ]),
  ],
  [10, outcome('call-7', 'failed', { status: 1, output: `1 failed, 41 passed\n${MARKUP}` })],
  [4, ...allowed('call-8', 'read', MARKUP, second)],
];

/** Records a short session of 71 seconds, with a bit of everything. */
export async function recordSample(store, workspace, session, started = Date.now() - 120_000) {
  vi.useFakeTimers({ toFake: ['Date'], now: started });
  try {
    await store.append(workspace, session, events.session(session, workspace, { task: 'discounts' }));
    for (const [seconds, ...list] of steps) {
      vi.advanceTimersByTime(seconds * 1000);
      await store.append(workspace, session, ...list);
    }
  } finally {
    vi.useRealTimers();
  }
}
