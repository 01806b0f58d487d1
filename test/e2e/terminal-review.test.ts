import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { callWrite, POLICY, useGovernedWorld } from '../support/hooks';
import { needs, requires } from '../support/machine';
import { airlockBin, useWorld } from '../support/world';

/** Runs `airlock ARGS` on a real terminal. */
function useTerminal(world, args, env = {}) {
  const options = { env: { ...world.env, ...env }, cwd: world.workspace, encoding: 'utf8' };
  const tmux = (...words) => execFileSync('tmux', ['-S', join(world.base, 'tmux'), ...words], options);
  tmux('new', '-d', '-x', '120', '-y', '200', `node ${airlockBin} ${args}; echo "exited $?"; sleep 100`);
  onTestFinished(() => void tmux('kill-server'));
  return {
    hasRung: () => tmux('display', '-p', '#{window_bell_flag}').trim() === '1',
    screen: () => tmux('capture-pane', '-pJ'),
    async answer(prompt, ...keys) {
      await expect.poll(() => tmux('capture-pane', '-pJ').trimEnd()).toMatch(prompt);
      if (keys.length > 0) tmux('send-keys', ...keys);
    },
  };
}

describe('on a terminal', () => {
  requires(needs.program('tmux'), needs.bubblewrap());

  test('`review` shows the diff, ignores a bare Enter, and modifies with $EDITOR', async () => {
    const world = await useGovernedWorld({ 'a.txt': 'n=1\n' });
    const terminal = useTerminal(world, 'review', { EDITOR: 'sed -i s/5/7/' });
    await terminal.answer(/Waiting for reviews/, 'a');
    const modified = callWrite(world, 'a.txt', 'n=5\n');
    await terminal.answer(/-n=1\n\+n=5[^]*\[d\]eny\?$/, 'Enter');
    await terminal.answer(/\[d\]eny\?\s+[^]*\[d\]eny\?$/, 'm', 'Enter');
    expect((await modified).input.content).toBe('n=7\n');

    const remembered = callWrite(world, 'docs/a.md', '');
    await terminal.answer(/allow: write docs\/a.md[^]*\[d\]eny\?$/, 'p', 'Enter');
    await terminal.answer(/Pattern for write/, 'docs', 'Enter');
    await terminal.answer(/allow: write docs\n[^]*\[d\]eny\?$/, 'w', 'Enter');
    await terminal.answer(/For how long/, '15m', 'Enter');
    await remembered;
    expect(await world.airlockJson(['grant', 'list'])).toMatchObject([
      { pattern: 'docs', expires: expect.any(String) },
    ]);

    const denied = callWrite(world, 'b.txt', '');
    await terminal.answer(/create b.txt[^]*\[d\]eny\?$/, 'd', 'Enter');
    await terminal.answer(/Reason/, 'not now', 'Enter');
    expect((await denied).told).toContain('not now');
    await terminal.answer(/Denied.\nWaiting for reviews/, 'C-c');
    await terminal.answer(/exited 0/);
  });

  test('`review` rings, lists the files, folds a lock file, skips a file and a hunk, and comments', async () => {
    const numbers = Array.from({ length: 30 }, (_, index) => `${index + 1}\n`).join('');
    const world = await useGovernedWorld({ 'a.txt': numbers, 'old.txt': 'moved\n' });
    const terminal = useTerminal(world, 'review');
    await terminal.answer(/Waiting for reviews/);
    expect(terminal.hasRung()).toBe(false);
    const script =
      'sed -i "s/^2$/two/; s/^28$/end/" a.txt; echo b > b.txt; echo pinned > Cargo.lock; mv old.txt new.txt';
    const ran = world.airlock(['run', '--', 'sh', '-c', script]);
    await terminal.answer(
      /1 +\+2 -2 +modify a.txt\n +2 +\+1 -0 +create b.txt\n +3 +\+0 -0 +rename new.txt.*\n +4 +\+1 -0 +create Cargo.lock[^]*is folded[^]*eny\?$/,
    );
    expect([terminal.hasRung(), terminal.screen().includes('+pinned')]).toEqual([true, false]);
    await terminal.answer(/eny\?$/, 'v 4', 'Enter');
    await terminal.answer(/\+pinned[^]*eny\?$/, 'skip 2', 'Enter');
    await terminal.answer(/b.txt +\[skipped\][^]*eny\?$/, 'h 1', 'Enter');
    await terminal.answer(/Take hunk 1 of 2.*$/, 'y', 'Enter');
    await terminal.answer(/Take hunk 2 of 2.*$/, 'n', 'Enter');
    await terminal.answer(/a.txt +\[edited\][^]*eny\?$/, 'c 1', 'Enter');
    await terminal.answer(/Which line.*$/, '2-999', 'Enter');
    await terminal.answer(/a.txt has no line 999[^]*eny\?$/, 'c 1', 'Enter');
    await terminal.answer(/Which line.*$/, '3-2', 'Enter');
    await terminal.answer(/run backwards[^]*eny\?$/, 'c 1', 'Enter');
    await terminal.answer(/Which line.*$/, '2', 'Enter');
    await terminal.answer(/Comment:$/, 'use digits', 'Enter');
    await terminal.answer(/line 2: use digits[^]*eny\?$/, 'a', 'Enter');
    expect((await ran).stderr).toContain('a.txt:2 (`two`): use digits');
    expect(world.read('a.txt')).toBe(numbers.replace('2\n', 'two\n'));
    expect(['b.txt', 'new.txt', 'Cargo.lock'].map(world.exists)).toEqual([false, true, true]);
  });

  test('`review` pages a long diff, says why a review went away, and offers the folder', async () => {
    const world = await useGovernedWorld();
    const terminal = useTerminal(world, 'review', { PAGER: 'sed -n "\\$s/^/paged:/p"' });
    await terminal.answer(/Waiting for reviews/);
    const long = callWrite(world, 'long.txt', `${'line\n'.repeat(300)}last\n`);
    await terminal.answer(/paged:.*\+last[^]*eny\?$/);
    const next = callWrite(world, 'docs/a.md', 'a\n');
    await expect.poll(() => world.airlockJson(['review', 'list'])).toHaveLength(2);
    const [{ id }] = await world.airlockJson(['review', 'list']);
    await world.airlock(['review', 'deny', id]);
    await long;
    // This answer was meant for the review that has gone.
    await terminal.answer(
      /went away: it was denied in another window.\nPress Enter to go on.$/,
      'a',
      'Enter',
    );
    await terminal.answer(/for this session: write docs\n[^]*eny\?$/, 'f', 'Enter');
    await next;
    expect(await world.airlockJson(['grant', 'list'])).toMatchObject([{ pattern: 'docs' }]);
  });

  test('`review` shows line endings only where they change, and overwrites a conflict when told to', async () => {
    const world = await useGovernedWorld({ 'dos.txt': 'n=1\r\n' });
    const terminal = useTerminal(world, 'review');
    await terminal.answer(/Waiting for reviews/);
    const ran = world.airlock(['run', '--', 'sed', '-i', 's/1/5/', 'dos.txt']);
    await terminal.answer(/-n=1\n\+n=5\n[^]*eny\?$/);
    world.write({ 'dos.txt': 'mine\n' });
    await terminal.answer(/eny\?$/, 'a', 'Enter');
    await terminal.answer(/has changed since you looked.\nPress Enter to go on.$/, 'Enter');
    await terminal.answer(/conflicts with[^]*"overwrite" lands[^]*eny\?$/, 'overwrite', 'Enter');
    await ran;
    expect(world.read('dos.txt')).toBe('n=5\r\n');
  });

  test('`run` gives its command a terminal, then asks there where no reviewer is attached', async () => {
    const world = useWorld();
    const terminal = useTerminal(world, `run -- sh -c 'stty size; read name; echo $name > a.txt'`);
    await terminal.answer(/200 120/, 'typed', 'Enter');
    await terminal.answer(/\+typed[^]*\[d\]eny\?$/, 'a', 'Enter');
    await terminal.answer(/exited 0/);
    expect(world.read('a.txt')).toBe('typed\n');
  });

  test('`init` asks its question, and shows its edits before it makes them', async () => {
    const world = useWorld();
    const terminal = useTerminal(world, 'init --no-drafts --agent claude-code');
    await terminal.answer(/Choose \[1\]/, '2', 'Enter');
    await terminal.answer(/without asking/, 'n', 'Enter');
    await terminal.answer(/airlock-hook[^]*Make these edits/);
    expect(world.exists(POLICY)).toBe(false);
    await terminal.answer(/Make these edits/, 'y', 'Enter');
    await terminal.answer(/exited 0/);
    expect((await world.airlock(['check', 'write', 'a.txt'])).status).toBe(0);
  });

  test.each([
    ['y', true],
    ['', false],
  ])('`init` offers to wrap MCP servers, and the answer %j decides', async (answer, wraps) => {
    const servers = '{ "mcpServers": { "notes": { "command": "notes" }, "box": { "command": "docker" } } }\n';
    const world = useWorld({ '.mcp.json': servers });
    const terminal = useTerminal(world, 'init --agent claude-code');
    await terminal.answer(/Choose \[1\]/, 'Enter');
    await terminal.answer(/without asking/, 'n', 'Enter');
    await terminal.answer(/Make these edits/, 'y', 'Enter');
    await terminal.answer(
      /box in .* is not wrapped[^]*Put notes behind[^]*\+.*"--name"[^]*sandbox\? \[y\/N\]$/,
    );
    expect(world.read('.mcp.json')).toBe(servers);
    await terminal.answer(/in the sandbox/, answer, 'Enter');
    await terminal.answer(/Claude Code +set up[^]*exited 0/);
    expect(world.read('.mcp.json').includes('bin/airlock')).toBe(wraps);
    await world.airlock(['uninstall']);
    expect(world.read('.mcp.json')).toBe(servers);
  });
});
