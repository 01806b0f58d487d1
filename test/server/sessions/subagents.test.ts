import fc from 'fast-check';
import { expect, test } from 'vitest';
import { fromNow, newState } from '../../../server/sessions/state';
import { addOffer, bindSubagent } from '../../../server/sessions/subagents';

const offer = (state, call, kind, by?) =>
  addOffer(state, { call, kind, prompt: 'prompt', scopes: [{ read: [call] }] }, by);

test('whatever the order of their calls, each subagent is held by the delegation that it came of', () => {
  const steps = fc.array(fc.oneof(fc.constantFrom('explore', 'plan'), fc.nat()), { maxLength: 20 });
  fc.assert(
    fc.property(steps, (all) => {
      const state = newState({ session: 'session' });
      const started = [];
      for (const [index, step] of all.entries()) {
        if (typeof step === 'string') {
          offer(state, `call-${index}`, step);
          started.push({ id: `call-${index}`, kind: step });
          continue;
        }
        for (const one of started.splice(step % (started.length || 1), 1)) {
          const { scopes, calls } = bindSubagent(state, one, null).delegation;
          expect(scopes).toContainEqual({ read: [one.id] });
          expect(calls).toContain(one.id);
        }
      }
    }),
    { seed: 8 },
  );
});

test('a subagent of a subagent keeps its scope and its expiry, which is never after its session', () => {
  const state = { ...newState({ session: 'session' }), expires: fromNow(1000) };
  offer(state, 'outer', 'plan');
  const outer = bindSubagent(state, { id: 'a', kind: 'Plan' }, null).delegation;
  offer(state, 'inner', 'plan', outer);
  expect(bindSubagent(state, { id: 'b', kind: 'plan' }, null).delegation).toMatchObject({
    parent: outer.id,
    calls: ['inner'],
    scopes: [{ read: ['outer'] }, { read: ['inner'] }],
    expires: state.expires,
  });
});

test('a subagent of an unexpected kind is held by every open delegation', () => {
  const state = newState({ session: 'session' });
  for (const kind of ['explore', 'plan']) offer(state, kind, kind);
  expect(bindSubagent(state, { id: 'a', kind: 'other' }, null).delegation.scopes).toHaveLength(2);
});
