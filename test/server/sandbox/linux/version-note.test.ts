import { expect, test } from 'vitest';
import { withNotedVersion } from '../../../../server/sandbox/linux/confinement/version-note';

test("a noted version is written into the person's own text", () => {
  expect(withNotedVersion('{}', '{"seen":"1.2.3"}', 'seen')).toBe('{\n  "seen": "1.2.3"\n}');
  expect(withNotedVersion('{ "a": 1, "seen": "1.0.0" }\n', '{"seen":"1.2.3","a":1}', 'seen')).toBe(
    '{ "a": 1, "seen": "1.2.3" }\n',
  );
});

test.each([
  ['{}', '{"seen":"1.2.3","shell":"other"}'],
  ['{"a":1}', '{"seen":"1.2.3"}'],
  ['{}', '{"seen":"!a command"}'],
  ['{}', '{"seen":{"a":1}}'],
  ['{', '{"seen":"1.2.3"}'],
  ['{}', '[]'],
])('%s changed to %s is left for a person', (real, changed) =>
  expect(withNotedVersion(real, changed, 'seen')).toBeUndefined(),
);
