import { expect, test } from 'vitest';
import { claudeCode } from '../../../server/setup/claude-code';
import { SettingsFile } from '../../../server/setup/settings-file';

test('a new file is laid out as JSON usually is', () => {
  const settings = new SettingsFile('settings.json', null);
  claudeCode.addHooks(settings, '/state/bin/airlock-hook');
  expect(settings.text).toBe(`${JSON.stringify(settings.value, null, 2)}\n`);
});

test.each([
  '{}',
  '{"mine":true}',
  '\ufeff{\r\n\t"list": [1, 2]\r\n}\r\n',
  '{\n  "a": 1, // why\n}\n',
  '{ // nothing yet\n}\n',
  '{"hooks":{"PreToolUse":[{"hooks":[{"command":"mine"}]}]}}',
  '{\n    "hooks": {\n        "Stop": [ { "hooks": [] } ]\n    },\n    "z": 1\n}',
])('hooks go into %j and come out again, byte for byte', (text) => {
  const settings = new SettingsFile('settings.json', text);
  claudeCode.addHooks(settings, '/state/bin/airlock-hook');
  expect(claudeCode.hasHooks(settings)).toBe(true);
  expect(settings.text).toMatch(/\n\s*"SessionEnd": \[/);
  claudeCode.removeHooks(settings);
  expect(settings.text).toBe(text);
});
