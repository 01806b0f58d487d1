import { expect, test } from 'vitest';
import { causeOf, previewRewind, rewind } from '../../../server/gate/controls/rewind';
import { recordInterruptedCalls } from '../../../server/gate/interrupted-calls';
import { admitChanges, newFile, useGate } from './gate-world';
import { decisionWithoutRule } from '../../../server/policy/decide';
import { plainVerdict } from '../../../server/policy/verdict';

/** Lands these files as one change set under one call, which is neither an edit nor a command that ran. */
async function landTurn(gate, names) {
  const call = await gate.call({ tool: 'turn' });
  await call.attempt(plainVerdict('tool', 'a whole turn', decisionWithoutRule('allow', '')));
  await admitChanges(
    call,
    names.map((name) => newFile(call, name)),
  );
  await call.record(call.outcome('executed'));
  return call.id;
}

test("a turn that lands at once names its prompt, and each file's own approver", async () => {
  const gate = await useGate(
    { name: 'asks', effect: 'ask', write: 'asked.txt' },
    { name: 'allows', effect: 'allow', write: 'allowed.txt' },
  );
  const { services, session, world } = gate;
  await gate.gate.prompted(session, 'Do it all');
  const landing = landTurn(gate, ['asked.txt', 'allowed.txt']);
  await gate.approve((await gate.reviews())[0]);
  const call = await landing;
  const causeIn = (path) => causeOf(services, session.workspace, { session: session.id, call, path });
  expect([causeIn('asked.txt'), causeIn('allowed.txt')]).toMatchObject([
    { promptText: 'Do it all', approval: 'review', approver: session.state.identity.user },
    { promptText: 'Do it all', approval: 'policy', approver: null, rule: 'allows' },
  ]);
  expect(causeOf(services, session.workspace, { session: 'expired', call, path: 'asked.txt' })).toBeNull();
  const { paths } = await previewRewind(services, world.workspace, session.prompt);
  expect(paths).toEqual(['allowed.txt', 'asked.txt']);
});

test.each([
  ['before', false],
  ['after', true],
])(
  'a daemon that dies %s a rewind lands leaves the truth about every call of every session',
  async (_, lands) => {
    const gate = await useGate({ name: 'allows', effect: 'allow', write: '*.txt' });
    const { services, session, world } = gate;
    const other = await services.sessions.start({ workspace: session.workspace, agent: 'codex' });
    const inOther = {
      call: (more) => gate.gate.startCall(other, { args: {}, cwd: world.workspace, ...more }),
    };
    await gate.gate.prompted(session, 'Do it all');
    for (const [index, where] of [gate, gate, inOther, inOther].entries())
      await landTurn(where, [`${index}.txt`]);

    const announce = async (all) => {
      for (const id of [session.id, other.id]) {
        const own = all.filter((one) => one.session === id);
        await services.traces.append(
          world.workspace,
          id,
          ...own.map(({ session: _id, ...what }) => ({ type: 'undo', user: 'me', ...what })),
        );
      }
      if (!lands) throw new Error('died');
    };
    await rewind(services, world.workspace, { prompt: session.prompt }, announce).catch(() => {});
    await recordInterruptedCalls(services, 0, new Set());
    const calls = [session, other].flatMap(({ id }) => services.traces.calls(world.workspace, id));
    expect(calls.map(({ undone = false }) => undone)).toEqual([lands, lands, lands, lands]);
    expect(world.exists('3.txt')).toBe(!lands);
  },
);
