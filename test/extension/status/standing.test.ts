import { expect, test } from 'vitest';
import { standingOf } from '../../../extension/status/standing';

const standing = (policy = {}, problem = null) =>
  standingOf({
    folder: '/w',
    workspace: '/w',
    enforcement: { level: 'checked', problem },
    policy: { governed: true, hash: '', files: [], errors: [], untrusted: null, ...policy },
    agents: [],
  });
const error = { file: '/w/policy.yaml', range: { start: { line: 2 } }, message: 'unknown key' };
const untrusted = { digest: 'd', loosens: ['allows writing src'] };

test.each([
  [{}, 'checked', false],
  [{ governed: false }, 'not governed', false],
  [{ untrusted }, 'checked, policy not trusted', true],
  [{ untrusted, errors: [error] }, 'checked, policy error', true],
])('the label for %j is "%s"', (policy, label, alarming) => {
  expect(standing(policy)).toMatchObject({ label, alarming });
});

test('the fix that would raise the level can be copied', () => {
  const { remarks } = standing({}, { message: 'bubblewrap is missing', fix: 'apt-get install bubblewrap' });
  expect(remarks.at(-1).action).toMatchObject({ argument: 'apt-get install bubblewrap' });
});
