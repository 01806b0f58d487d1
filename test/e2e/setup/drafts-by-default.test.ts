import { chmodSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { draftsOf, filesOf } from '../../support/drafts';
import { POLICY } from '../../support/hooks';
import { needs, projectRoot, requires } from '../../support/machine';
import { useTerminal } from '../../support/tmux';
import { airlockBin, useWorld } from '../../support/world';

const INIT = ['init', '--agent', 'claude-code'];

/** Its agent only writes its arguments to a file. */
function useWorldWithAgent(program = 'claude') {
  const world = useWorld({ [`~/bin/${program}`]: '#!/bin/sh\nprintf "%s\\n" "$@" > args.txt; exit 3\n' });
  chmodSync(world.path(`~/bin/${program}`), 0o755);
  const PATH = [join(world.airlockHome, 'terminal'), world.path('~/bin'), world.env.PATH].join(':');
  /** Runs a line as the editor's terminal would. */
  const type = (line, options?) => world.start('sh', ['-c', line], { env: { PATH }, ...options }).done;
  return { world, type };
}

describe('drafts as the default', () => {
  requires(needs.bubblewrap(), needs.program('tmux'));

  test.each([
    ['', true, 'ask'],
    ['3', false, 'allow'],
  ])('init offers them first, and takes the answer %j', async (answer, byDefault, write) => {
    const world = useWorld();
    // With no package manager to ask, it has no question about registries.
    const script = 'PATH=$PWD "$@"; echo "ended $?"; read -r line';
    const terminal = useTerminal(world, ['sh', '-c', script, 'sh', process.execPath, airlockBin, ...INIT]);
    await terminal.shows(/1 {2}In a draft[^]*2 {2}I review each[^]*Choose \[1\]/);
    await terminal.type('9');
    await terminal.shows('Type a number from 1 to 3');
    terminal.press(answer, 'Enter');
    await terminal.shows('Make these edits?');
    terminal.press('y', 'Enter');
    await terminal.shows('ended 0');
    const { drafts } = await (await world.connect()).request('workspace/status', { folder: world.workspace });
    expect([drafts.byDefault, world.read(POLICY)]).toEqual([
      byDefault,
      expect.stringContaining(`write: ${write}`),
    ]);
  });

  test('only a task, in a folder for which they were chosen, starts one', async () => {
    const { world, type } = useWorldWithAgent();
    await world.airlock([...INIT, '--yes', '--drafts']);
    expect((await type(`claude 'two words' --json`)).status).toBe(3);
    const drafts = await draftsOf(world);
    expect([drafts.map(filesOf), world.exists('args.txt')]).toEqual([[['create args.txt']], false]);
    expect((await world.airlock(['draft', 'export', drafts[0].id])).stdout).toContain(
      '+two words\n+--json\n',
    );

    expect(await type('claude mcp list')).toMatchObject({ status: 3, stderr: '' });
    expect(world.read('args.txt')).toBe('mcp\nlist\n');
    const cwd = world.path('~/elsewhere');
    mkdirSync(cwd);
    expect(await type('claude task', { cwd })).toMatchObject({ status: 3, stderr: '' });
    expect(world.read('~/elsewhere/args.txt')).toBe('task\n');

    await world.airlock([...INIT, '--yes', '--no-drafts']);
    await type('claude task');
    expect([world.read('args.txt'), await draftsOf(world)]).toMatchObject(['task\n', [{}]]);
  });

  test.each([
    ['opencode', 'run task', 'auth list'],
    ['pi', '-p task', 'list'],
  ])("`%s %s` in the editor's terminal starts one, and `%s` does not", async (agent, task, chore) => {
    const { world, type } = useWorldWithAgent(agent);
    await world.airlock(['init', '--agent', agent, '--yes', '--drafts']);
    expect((await type(`${agent} ${task}`)).status).toBe(3);
    const drafts = await draftsOf(world);
    expect([drafts.map(filesOf), world.exists('args.txt')]).toEqual([[['create args.txt']], false]);
    expect(await type(`${agent} ${chore}`)).toMatchObject({ status: 3, stderr: '' });
    expect(world.read('args.txt')).toBe(`${chore.replace(' ', '\n')}\n`);
  });

  test("removing the extension takes its wrapper out of the editor's settings, and leaves the user's own", async () => {
    const { world, type } = useWorldWithAgent();
    await world.airlock([...INIT, '--yes', '--drafts']);
    const client = await world.connect();
    await client.request('setup/editor', { data: world.path('~/editor') });
    const [{ setting, script }] = (await client.request('workspace/status', { folder: world.workspace }))
      .drafts.wrappers;
    const settings = (value) => `// mine\r\n{\r\n  "a": 1,\r\n  "${setting}": "${value}"\r\n}\r\n`;
    const [user, profile] = ['User', 'User/profiles/work'].map((name) => `~/editor/${name}/settings.json`);
    world.write({ [user]: settings(script), [profile]: settings('/opt/own') });

    await world.start(process.execPath, [join(projectRoot, 'dist', 'uninstall.js')]).done;
    expect([user, profile].map(world.read)).toEqual([
      '// mine\r\n{\r\n  "a": 1\r\n}\r\n',
      settings('/opt/own'),
    ]);
    // A setting that was synchronised or copied elsewhere may still name the script.
    expect((await type(`${script} ~/bin/claude task`)).status).toBe(3);
    expect(world.read('args.txt')).toBe('task\n');
  });
});
