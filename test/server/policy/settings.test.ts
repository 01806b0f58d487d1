import { expect, test } from 'vitest';
import { joinSettings } from '../../../server/policy/settings';

test('traces are kept for 90 days unless a layer says otherwise', () => {
  expect(joinSettings([]).trace.keep).toBe(90 * 86_400_000);
});
