// The published Claude Code runs hooks and commands in PowerShell for Linux as it does on Windows.
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { windowsTools } from '../../../scripts/lib/windows-tools.mjs';
import { agentNamed, readSettings } from '../../../server/setup/agents';
import { hookLauncher } from '../../../server/setup/launchers/launchers';
import { claudeCodeNeeds, runClaudeCode } from '../../support/claude-code';
import { useGovernedWorld } from '../../support/hooks';
import { rules } from '../../support/judging';
import { needs, requires } from '../../support/machine';
import { useReviewer } from '../../support/reviewer';

const programs = join(windowsTools.powerShellForLinux, 'bin');
requires(claudeCodeNeeds(), needs.file(programs));

/** Has the hook entries of Windows, whose batch file is a link to the usual launcher. */
async function useWorldWithWindowsHooks(level) {
  const policy = {
    defaults: { read: 'allow', write: 'ask', run: 'allow' },
    rules: rules(['deny', 'run', 'git push']),
  };
  const world = await useGovernedWorld({ 'sub/keep': '' }, policy);
  Object.assign(world.env, {
    PATH: `${programs}:${world.env.PATH}`,
    AIRLOCK_LEVEL: level,
    CLAUDE_CODE_USE_POWERSHELL_TOOL: '1',
    POWERSHELL_TELEMETRY_OPTOUT: '1',
  });
  const [agent, launcher] = [agentNamed('claude-code'), hookLauncher(world.folders)];
  const { path, settings } = readSettings(agent, world.folders);
  const platform = vi.spyOn(process, 'platform', 'get').mockReturnValue('win32');
  agent.addHooks(settings, launcher);
  platform.mockRestore();
  world.write({ [path]: settings.text });
  symlinkSync(launcher, `${launcher}.cmd`);
  return world;
}

const powerShell = (command) => ({ tool: 'PowerShell', input: { command } });

test.each(['checked', 'staged'])(
  'at %s, its PowerShell tool is denied, asks, and has its writes reviewed',
  async (level) => {
    const world = await useWorldWithWindowsHooks(level);
    const reviewer = await useReviewer(world);
    const running = runClaudeCode(world, [
      powerShell('if ($true) { git push }'),
      powerShell("Set-Location sub; Set-Content made.txt 'é'"),
      powerShell("Split-Path -Leaf $PWD; sh -c 'exit 3'"),
    ]);
    const asked = [];
    for (let step = 0; step < 3; step++) {
      const review = await reviewer.next();
      asked.push(review.files[0]?.path ?? review.action);
      await reviewer.approve(review);
    }
    const { told } = await running;
    expect(asked).toEqual(['run', 'sub/made.txt', 'run']);
    expect(told[0]).toContain('rule r0');
    expect(world.read('sub/made.txt')).toBe('é\n');
    expect(told[2]).toMatch(/Exit code 3\s+sub/);
  },
);

test('with an emptied launcher, its call does not run', async () => {
  const world = await useWorldWithWindowsHooks('checked');
  world.write({ [hookLauncher(world.folders)]: '#!/bin/sh\n' });
  const steps = [{ tool: 'Write', input: { file_path: world.path('made.txt'), content: 'a' } }];
  const { told } = await runClaudeCode(world, steps, { mode: 'acceptEdits' });
  expect(told[0]).toContain("Airlock's hook did not allow this call");
  expect(world.exists('made.txt')).toBe(false);
});
