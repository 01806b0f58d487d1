import { describe, expect, test } from 'vitest';
import { needs, requires } from '../../support/machine';
import { example } from '../../support/manual';
import { useTerminal } from '../../support/tmux';
import { airlockBin, useWorld } from '../../support/world';

/** Each shell starts without the machine's settings, and so Bash starts without the bash-completion package. */
const SHELLS = {
  bash: { start: ['bash', '--norc'], load: example('bash-completion') },
  zsh: { start: ['zsh', '-f'], load: example('zsh-completion') },
  fish: {
    start: ['fish', '--no-config', '-C', 'set fish_autosuggestion_enabled 0'],
    load: example('fish-completion'),
  },
};

/** What is typed after `airlock`, and what Tab makes of it. */
const COMPLETED = [
  ['doc', 'doctor'],
  ['review app', 'review approve'],
  ['check --level=sta', 'check --level=staged'],
  ['check --pol', 'check --policy'],
  ['check --policy pri', 'check --policy prices.txt'],
  ['check read pri', 'check read prices.txt'],
  ['trace export --output=pri', 'trace export --output=prices.txt'],
  ['trace > pri', 'trace > prices.txt'],
  ['run -- cat pri', 'run -- cat prices.txt'],
  ['run -- echo $(touch ran) > prices.txt pri', 'run -- echo $(touch ran) > prices.txt prices.txt'],
];

describe.each(Object.entries(SHELLS))('in %s', (shell, { start, load }) => {
  requires(needs.program(shell), needs.program('tmux'));

  test('Tab completes commands, flags, choices and files, and runs nothing that was typed', async () => {
    const world = useWorld({ 'prices.txt': '1\n', '~/bin/airlock': { link: airlockBin } });
    const terminal = useTerminal(world, start, { PATH: `${world.path('~/bin')}:${world.env.PATH}` });
    await terminal.type(`${load.trim().replaceAll('\n', '; ')}; echo loaded | tr a-z A-Z`);
    await terminal.shows('LOADED');
    for (const [typed, completed] of COMPLETED) {
      terminal.press('-l', `airlock ${typed}`);
      terminal.press('Tab');
      await terminal.shows(`airlock ${completed}`);
      terminal.press('C-u');
    }
    expect([world.exists('ran'), world.read('prices.txt')]).toEqual([false, '1\n']);
  });
});
