import { expect, test } from 'vitest';
import { claudeCode } from '../../../../../server/agents/claude-code';
import { SettingsFile } from '../../../../../server/agents/common/setup/settings-file';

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

test.each([
  ['{\n  "a": 1, // why, then\n  "ours": 2\n}', '{\n  "a": 1 // why, then\n}'],
  ['{ "a": 1, // why\n  "ours": 2, "b": 3 }', '{ "a": 1 // why\n  , "b": 3 }'],
  ['{\n  "ours": 2,\n  // why\n  "b": 3\n}', '{\n  // why\n  "b": 3\n}'],
  ['{ "ours": 2 /* a, b */, "b": 3 }', '{ /* a, b */ "b": 3 }'],
])('a removal from %j keeps the comments beside it', (before, after) => {
  const settings = new SettingsFile('settings.json', before);
  settings.set(['ours'], undefined);
  expect(settings.text).toBe(after);
});
