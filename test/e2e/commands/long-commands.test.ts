import { spawnSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { bashWords } from '../../../server/sandbox/long-text';
import { inTerminal } from '../../../server/sandbox/terminal';
import { describeError } from '../../../server/support/errors';
import { callTool, useGovernedWorld } from '../../support/hooks';
import { runInThisProcess } from '../../support/in-process';
import { needs, requires } from '../../support/machine';
import { useMcp } from '../../support/mcp';

runInThisProcess();

/** A command that prints the number of bytes in a text of about this many KiB, and that number. */
function counting(kibibytes) {
  const line = `it's "$HOME" \\ é😀 ${'x'.repeat(70)}\n`;
  const text = line.repeat((kibibytes * 1024) / Buffer.byteLength(line));
  return { command: `wc -c <<'END'\n${text}END\n`, printed: String(Buffer.byteLength(text)) };
}

describe('a command that is longer than one argument may be', () => {
  requires(needs.bubblewrap());

  test.each(['staged', 'confined', 'checked'])(
    'runs through a hook, `airlock run` and MCP at %s',
    async (level) => {
      const world = await useGovernedWorld(
        {},
        {
          defaults: { read: 'allow' },
          rules: [{ name: 'mine', effect: 'allow', run: ['wc', 'echo'] }],
          review: { timeout: '1s' },
        },
      );
      world.env.AIRLOCK_LEVEL = level;
      const { command, printed } = counting(level === 'staged' ? 1020 : 140);
      const { input, told } = await callTool(world, 'Bash', { command });
      expect(input, told).toBeDefined();
      const ran = await world.start('bash', ['-c', input.command]).done;
      expect([ran.status, ran.stdout.trim()], ran.stderr).toEqual([0, printed]);

      const words = Array(140).fill('x'.repeat(1023));
      const typed = await world.airlock(['run', '--', 'echo', ...words]);
      expect([typed.status, typed.stdout.length], typed.stderr).toEqual([0, 140 * 1024]);

      const { call } = await useMcp(world);
      expect(await call('command', { command })).toMatchObject({
        isError: false,
        text: expect.stringContaining(printed),
      });
    },
  );

  test('runs on a terminal, where it has no arguments and sees none of its pieces', () => {
    const { command, printed } = counting(140);
    const argv = bashWords(`${command}echo "$# \${!AIRLOCK_WORDS*}."`);
    const [program, ...words] = inTerminal(argv, { columns: 80, rows: 24 }, 3);
    const { stdout } = spawnSync(program, words, {
      stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
      encoding: 'utf8',
    });
    expect(stdout).toBe(`${printed}\r\n0 .\r\n`);
  });

  test('is told what to do, where the system has no room for it at all', () => {
    const { error } = spawnSync('true', ['x'.repeat(2 ** 23)]);
    expect(describeError(error)).toContain('write it to a file');
  });
});
