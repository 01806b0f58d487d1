import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isFinalCommand } from '../../server/agents/claude-code/guard';
import { isOtherHookFor } from '../../server/agents/common/other-hooks/listing';
import { claudeCodeHooks } from '../../server/agents/claude-code/other-hooks';
import { shellQuote } from '../../server/support/text';
import { useWorld } from '../support/world';

const scriptFor = (command) =>
  `true && eval "$(direnv export bash)"; eval 'export A=1'\n: && eval ${shellQuote(command)} < /dev/null && pwd -P >| /eval/cwd`;

test("no text makes the model's command pass for a step of the shell's set-up", () => {
  const piece = fc.oneof(fc.string(), fc.constantFrom('&& eval ', 'eval', "'", '\n', '\\', 'export A=1'));
  fc.assert(
    fc.property(fc.array(piece), (pieces) => {
      const command = `${pieces.join('')}x`;
      return isFinalCommand(scriptFor(command), command);
    }),
    { seed: 13 },
  );
  for (const step of ['', 'export A=1', 'export COMPUTED=1'])
    expect(isFinalCommand(scriptFor('ls'), step), step).toBe(false);
});

test("Claude Code's other hooks are found in its settings, its plug-ins and its command line", () => {
  const listing = (matcher, more = {}) =>
    JSON.stringify({
      hooks: { PreToolUse: [{ matcher, hooks: [{ type: 'command', command: 'theirs', ...more }] }] },
    });
  const world = useWorld({
    '.claude/settings.json': listing('Edit|Write'),
    '.claude/settings.local.json': listing('Bash', { async: true }),
    '~/.claude/settings.json': JSON.stringify({ enabledPlugins: { 'on@shop': true, 'off@shop': false } }),
    '~/on/hooks/hooks.json': listing('Ba.*'),
    '~/on/.claude-plugin/plugin.json': JSON.stringify({ hooks: './more.json' }),
    '~/on/more.json': listing('*'),
    '~/off/hooks/hooks.json': listing('Bash'),
    '~/tried/hooks/hooks.json': '{ broken',
  });
  const plugins = Object.fromEntries(
    ['on', 'off'].map((name) => [`${name}@shop`, [{ installPath: world.path(`~/${name}`) }]]),
  );
  world.write({ '~/.claude/plugins/installed_plugins.json': JSON.stringify({ plugins }) });
  const words = ['claude', '--settings', listing(undefined), `--plugin-dir=${world.path('~/tried')}`];
  const hooks = claudeCodeHooks(world.path('~/.claude'), [world.workspace], words);
  expect(hooks.filter((hook) => isOtherHookFor(hook, 'Bash')).map(({ source }) => source)).toEqual([
    'its command line',
    world.path('~/on/hooks/hooks.json'),
    world.path('~/on/more.json'),
  ]);
});
