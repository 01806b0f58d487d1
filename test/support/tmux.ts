import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';

/** Runs a program in a terminal whose screen can be read, until the test ends. */
export function useTerminal(world, words: string[], env = {}) {
  const tmux = (...args) =>
    execFileSync('tmux', ['-S', join(world.base, 'tmux'), ...args], {
      env: { ...world.env, ...env },
      cwd: world.workspace,
      encoding: 'utf8',
    });
  const screen = () => tmux('capture-pane', '-pJ');
  const shows = (text) => expect.poll(screen, { timeout: 90_000, interval: 200 }).toMatch(text);
  const press = (...keys) => tmux('send-keys', ...keys);
  tmux('new', '-d', '-x', '120', '-y', '60', ...words);
  const pid = Number(tmux('display', '-p', '#{pane_pid}'));
  // An agent that got time to leave would send a last hook, which starts a daemon while its folder is being removed.
  // The server ends with its only window.
  onTestFinished(() => void process.kill(-pid, 'SIGKILL'));
  return {
    screen,
    shows,
    press,
    async type(text) {
      press('-l', text);
      await shows(text);
      press('Enter');
    },
  };
}
