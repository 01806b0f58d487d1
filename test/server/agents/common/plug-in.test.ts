import { expect, test } from 'vitest';
import { carryLogins } from '../../../../server/agents/common/plug-in/logins';
import { SettingsFile } from '../../../../server/agents/common/setup/settings-file';
import { opencode } from '../../../../server/agents/opencode';
import { pi } from '../../../../server/agents/pi';

const LAUNCHER = '/state/it\'s "here"/bin/airlock-hook';
const FOLDERS = { home: '/home/user', config: '/state', state: '/state', machinePolicy: '' };

test.each([opencode, pi])(
  "$name's plug-in is known for whole however it is saved, and only then",
  (agent) => {
    const settings = new SettingsFile('airlock.js', null);
    agent.addHooks(settings, LAUNCHER);
    const { text } = settings;
    const standing = (saved, launcher = LAUNCHER) => {
      const file = new SettingsFile('airlock.js', saved);
      return [agent.hasHooks(file), agent.hasAllHooks(file, launcher)];
    };
    expect(standing(text)).toEqual([true, true]);
    expect(standing(`\ufeff${text.replaceAll('\n', '\r\n')}`)).toEqual([true, true]);
    expect(standing(text.slice(0, -200))).toEqual([true, false]);
    expect(standing(text, '/other/bin/airlock-hook')).toEqual([true, false]);
    expect(standing('')).toEqual([false, false]);
    expect(text.match(/^export .*/gm)).toEqual([expect.stringMatching(/^export default/)]);
  },
);

test("a file of the user's that has the plug-in's name is neither replaced nor removed", () => {
  const settings = new SettingsFile('airlock.js', '// Mine, about airlock-hook.\n');
  expect(() => pi.addHooks(settings, LAUNCHER)).toThrow("is not Airlock's plug-in");
  pi.removeHooks(settings);
  expect(settings.text).toBe('// Mine, about airlock-hook.\n');
});

test.each([
  [pi, { type: 'api_key', key: '!touch made' }],
  [opencode, { type: 'wellknown', key: 'NAME', token: 'made-up' }],
])(
  'a login that is renewed in a draft lasts, and one that runs something does not (%#)',
  (agent, running) => {
    const { mixed } = agent.inDraft.places(FOLDERS, {});
    const [old, renewed] = ['old', 'new'].map((refresh) => ({ type: 'oauth', refresh }));
    const carried = mixed.carry(
      JSON.stringify({ a: old, b: old }),
      JSON.stringify({ a: renewed, c: running }),
      '/',
    );
    expect(JSON.parse(carried)).toEqual({ a: renewed, b: old });
  },
);

test('a damaged file of logins changes nothing', () => {
  expect(carryLogins('{}', '{', () => true)).toBe('{}');
  expect(carryLogins('{', '{"a":{"type":"oauth"}}', () => true)).toBe('{');
});
