import { expect, test } from 'vitest';
import { admitCommand } from '../../../../server/gate';
import { useWiring } from '../../../support/wiring';

const QUIET = { name: 'quiet', run: 'vault', audit: 'none' };
const READS = { name: 'reads', effect: 'allow', run: 'vault read' };
const OTHER = { name: 'other', effect: 'allow', run: 'make' };
const BOTH = { name: 'both', effect: 'allow', run: ['vault', 'make'] };

/** Each case trusts one version of a workspace's policy, writes another, and runs `vault read` before anybody trusts that. */
test.each([
  ['a new rule', [], [QUIET], true, 'full'],
  ['a new denial', [], [{ ...QUIET, effect: 'deny' }], true, 'full'],
  ['a lower level', [{ ...QUIET, audit: 'input' }], [QUIET], true, 'input'],
  ['a wider rule', [{ ...QUIET, run: 'make' }], [{ ...QUIET, run: ['make', 'vault'] }], true, 'full'],
  ['an allowance that is narrowed and lowered', [BOTH], [{ ...BOTH, ...QUIET, name: 'both' }], true, 'full'],
  ['dropping what outweighed it', [QUIET, READS], [QUIET], true, 'full'],
  ['dropping a rule that has nothing to do with it', [QUIET, OTHER], [QUIET], false, 'none'],
  ['a higher level', [QUIET], [{ ...QUIET, audit: 'input' }], false, 'input'],
  ['an allowance that loses the key', [{ ...READS, audit: 'none' }], [READS], false, 'full'],
  ['dropping the rule', [QUIET], [], false, 'full'],
  [
    'a new rule that records everything',
    [QUIET],
    [QUIET, { ...QUIET, name: 'loud', audit: 'full' }],
    false,
    'full',
  ],
  ['dropping the least level', { rules: [QUIET], trace: { audit: 'full' } }, [QUIET], true, 'full'],
])('%s', async (_, before, after, needsTrust, level) => {
  const { world, wiring, services, workspace, start } = useWiring();
  const write = (policy) => {
    const content = Array.isArray(policy) ? { rules: policy } : policy;
    world.write({
      '.airlock/policy.yaml': JSON.stringify({ version: 1, defaults: { run: 'allow' }, ...content }),
    });
    return services.policies.get(workspace).status;
  };
  await services.policies.trust(workspace, write(before).untrusted.digest);
  const { untrusted, errors } = write(after);
  expect(errors).toEqual([]);
  expect(/races/.test(JSON.stringify(untrusted))).toBe(needsTrust);
  expect(untrusted !== null).toBe(needsTrust);

  const session = await start();
  const call = await wiring.gate.startCall(session, { tool: 'test', args: {}, cwd: world.workspace });
  await admitCommand(call, 'vault read x');
  expect(services.traces.call(world.workspace, session.id, call.id).audit ?? 'full').toBe(level);
});
