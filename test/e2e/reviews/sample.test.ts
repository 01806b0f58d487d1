import { expect, test } from 'vitest';
import { proposeSample } from '../../../server/gate/sample';
import { runInThisProcess } from '../../support/in-process';
import { useWiring } from '../../support/wiring';

runInThisProcess();

test('a sample that the policy denies says why', async () => {
  const { wiring, workspace } = useWiring({ rules: [{ name: 'no-notes', effect: 'deny', write: '*.md' }] });
  await expect(proposeSample(wiring.gate, workspace)).rejects.toThrow(/cannot be tried here.*no-notes/);
});
