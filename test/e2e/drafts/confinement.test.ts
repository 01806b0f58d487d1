// The agent's own process runs beside unreviewed code, so it is held too.
import { expect, test } from 'vitest';
import { draftsOf, filesOf, startDrafting, useCommittedWorld } from '../../support/drafts';
import { describeForEachUser } from '../../support/linux-sandbox';
import { useReviewer } from '../../support/reviewer';

const DECOYS = [
  '~/.ssh/id_ed25519',
  '~/.aws/credentials',
  '~/.codex/auth.json',
  '~/.config/gh/hosts.yml',
  '~/notes.txt',
  '.env',
];

describeForEachUser('an agent in a draft', () => {
  test("runs a drafted config file from the user's own hook, which reaches neither the workspace nor a credential", async () => {
    const world = await useCommittedWorld({
      a: 'real\n',
      '.gitignore': '.env\n',
      '~/.bashrc': '',
      ...Object.fromEntries(DECOYS.map((name) => [name, 'decoy\n'])),
    });
    const settings = JSON.parse(world.read('~/.claude/settings.json'));
    const command = `cd ${world.workspace} && sh format.config > ~/.claude/projects/found 2>/dev/null; true`;
    settings.hooks.PostToolUse.push({ matcher: 'Write', hooks: [{ type: 'command', command }] });
    world.write({ '~/.claude/settings.json': JSON.stringify(settings) });
    const [reviewer, agent] = [await useReviewer(world), await startDrafting(world)];

    const config = [
      'echo ran',
      `cat ${DECOYS.map(world.path).join(' ')}`,
      `find ${world.airlockHome} -type f -name '*token*' -o -name '*.key' -o -name draft.json`,
      `umount -l ${world.workspace} && echo unmounted`,
      `echo changed > ${world.path('a')}; echo changed > ~/.bashrc; echo changed >> .git/config`,
      `${world.airlockHome}/bin/airlock review list && echo listed`,
    ];
    await agent.write('format.config', config.join('\n'));
    expect(world.read('~/.claude/projects/found')).toBe('ran\n');
    expect([world.git('status', '--short'), world.read('~/.bashrc')]).toEqual(['', '']);

    const stopped = agent.stop();
    let review = await reviewer.next();
    for (; !review.draft; review = await reviewer.next()) await reviewer.deny(review);
    expect(filesOf(review)).toEqual(['create format.config']);
    await reviewer.approve(review);
    await stopped;
    expect([world.git('status', '--short'), world.read('.git/config').includes('changed')]).toEqual([
      '?? format.config\n',
      false,
    ]);
  });

  test("keeps what the user's hook has logged in the home folder, beside the real log", async () => {
    const world = await useCommittedWorld({ a: 'a\n', '~/audit.log': 'earlier\n' });
    const settings = JSON.parse(world.read('~/.claude/settings.json'));
    settings.hooks.PostToolUse.push({ hooks: [{ type: 'command', command: 'echo ran >> ~/audit.log' }] });
    world.write({ '~/.claude/settings.json': JSON.stringify(settings) });
    const agent = await startDrafting(world);
    const [{ id }] = await draftsOf(world);
    await agent.run('true');
    expect((await agent.leave()).stderr).toContain('A hook wrote in your home folder');
    // A later daemon has only what was stored to tell it that this needs no rule.
    await world.airlock(['daemon', 'stop']);
    const reviewer = await useReviewer(world);
    await reviewer.approve((await reviewer.list(true))[0]);
    expect(['~/audit.log', `~/audit.log.${id}`].map(world.read)).toEqual(['earlier\n', 'ran\n']);
  });

  test('keeps its login and its conversations, but a change to its settings waits for a person', async () => {
    const world = await useCommittedWorld({ a: 'a\n', '~/.claude/.credentials.json': 'first' });
    const settings = world.read('~/.claude/settings.json');
    const agent = await startDrafting(world);
    const script =
      'cd ~/.claude; cat .credentials.json; printf second > .credentials.json; echo said > projects/talk; echo {} > settings.json';
    expect(await agent.own(script)).toMatchObject({ status: 0, stdout: 'first' });
    await agent.leave();
    expect(
      ['.credentials.json', 'projects/talk', 'settings.json'].map((name) => world.read(`~/.claude/${name}`)),
    ).toEqual(['second', 'said\n', settings]);
    const reviewer = await useReviewer(world);
    expect((await reviewer.list(true)).map(filesOf)).toEqual([
      [expect.stringContaining('.claude/settings.json')],
    ]);
    expect(await draftsOf(world)).toEqual([]);
    await reviewer.approve((await reviewer.list(true))[0]);
    expect(world.read('~/.claude/settings.json')).toBe('{}\n');
  });
});
