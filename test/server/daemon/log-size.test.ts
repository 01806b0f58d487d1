import { appendFileSync, readFileSync, statSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { capLogSize, MAX_LOG_BYTES } from '../../../server/daemon/log-size';
import { useWorld } from '../../support/world';

const tooMuch = 'an old entry\n'.repeat(MAX_LOG_BYTES / 10);

test('a log is cut to its newest whole entries, at the start and while it grows', async () => {
  const path = useWorld({ 'daemon.log': `${tooMuch}first\n` }).path('daemon.log');
  onTestFinished(capLogSize(path));
  expect(statSync(path).size).toBeLessThan(MAX_LOG_BYTES);
  expect(readFileSync(path, 'utf8').replaceAll('an old entry\n', '')).toBe('first\n');

  appendFileSync(path, `${tooMuch}second\n`);
  await expect.poll(() => readFileSync(path, 'utf8').replaceAll('an old entry\n', '')).toBe('second\n');
  expect(statSync(path).size).toBeLessThan(MAX_LOG_BYTES);
});
