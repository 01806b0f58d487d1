import { Command } from 'commander';
import { expect, test, vi } from 'vitest';
import { agents } from '../../../server/agents';
import { isConfirming } from '../../../server/agents/common/setup/hook-entries';
import { SettingsFile } from '../../../server/agents/common/setup/settings-file';
import { addVerifyCommand } from '../../../server/cli/verify';
import { agentNamed } from '../../../server/setup/agents';
import { patient } from '../../../server/support/patient-renames';
import { powerShellQuote } from '../../../server/support/text';

const LAUNCHER = "C:\\Users\\O'Neil\\AppData\\Local\\airlock\\bin\\airlock-hook";
const onWindows = () => vi.spyOn(process, 'platform', 'get').mockReturnValue('win32');

test.each(['claude-code', 'codex', 'gemini', 'copilot', 'vscode', 'cursor'])(
  "on Windows, %s's lines for a POSIX shell give way to lines for PowerShell",
  (name) => {
    const agent = agentNamed(name);
    const settings = new SettingsFile('settings.json', '{}');
    agent.addHooks(settings, LAUNCHER);
    const events = agent.installedLines(settings).map(({ event, canBlock }) => [event, canBlock]);

    onWindows();
    expect(agent.hasAllHooks(settings, LAUNCHER)).toBe(false);
    agent.addHooks(settings, LAUNCHER);
    expect(agent.hasAllHooks(settings, LAUNCHER)).toBe(true);
    const lines = agent.installedLines(settings);
    expect(lines.map(({ event, canBlock }) => [event, canBlock])).toEqual(events);
    for (const { line, canBlock } of lines) {
      expect(line).toContain("& 'C:\\Users\\O''Neil\\AppData\\Local\\airlock\\bin\\airlock-hook.cmd' ");
      // Windows PowerShell 5.1 has neither operator.
      expect(line).not.toMatch(/\|\||&&/);
      expect(isConfirming(line) && line.endsWith('exit 2')).toBe(canBlock);
    }
    agent.removeHooks(settings);
    expect(settings.value).toEqual({});
  },
);

test("VS Code's agent cannot be governed where ComSpec would have it take another shell", () => {
  const why = (value) => {
    vi.stubEnv('ComSpec', value);
    return agents.find(({ name }) => name === 'vscode').whyUngovernable()?.message;
  };
  expect(why('')).toBeUndefined();
  onWindows();
  expect(why('C:\\WINDOWS\\system32\\CMD.EXE')).toBeUndefined();
  expect(why('C:\\tools\\tcc.exe')).toContain('ComSpec');
  expect(why('')).toContain('ComSpec');
});

test('on Windows, `verify` says why it has nothing to try, and where there is a sandbox', async () => {
  const program = new Command();
  addVerifyCommand(program);
  onWindows();
  await expect(program.parseAsync(['verify'], { from: 'user' })).rejects.toThrow(
    /no sandbox on Windows.*WSL 2 gives it one/,
  );
});

test('a word stays one word in PowerShell, whichever quotes it holds', () => {
  expect(powerShellQuote('a\'b’c"$d')).toBe("'a''b’’c\"$d'");
});

test.each([
  ['EPERM', 3, 4, undefined],
  ['EBUSY', Infinity, 5, 'EBUSY'],
  ['ENOENT', 1, 1, 'ENOENT'],
])('a rename that fails with %s %d times is tried %d times', (code, failures, tries, thrown) => {
  let made = 0;
  const rename = patient(() => {
    if (made++ < failures) throw Object.assign(new Error(code), { code });
  }, 50);
  let error;
  try {
    rename('from', 'to');
  } catch (caught) {
    error = caught;
  }
  expect([made, error?.code]).toEqual([tries, thrown]);
});
