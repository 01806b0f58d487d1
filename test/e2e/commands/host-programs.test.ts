import { chmodSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { requires } from '../../support/machine';
import { networkNeeds, useNetworkWorld } from '../../support/network-world';

/** It needs a login that the sandbox hides, as the real one does. */
const GH = `#!/bin/sh
[ -e ~/.config/gh/hosts.yml ] || { echo "in the sandbox: $*"; exit 4; }
case $2 in
  create) git log -1 --format="$(git branch --show-current) %s $GH_REPO"; echo "$4"; cat ;;
  checkout) git switch -qc theirs && echo fetched > theirs.txt ;;
  *) echo "$*"; exit 3 ;;
esac
`;
const TRUSTED = { name: 'trusted', effect: 'allow', run: ['gh pr create', 'gh pr checkout'], host: true };

async function useGhWorld(policy = {}, env = {}) {
  const files = { '~/bin/gh': GH, '~/.config/gh/hosts.yml': 'DECOY', 'bin/gh': '#!/bin/sh\necho planted\n' };
  const world = await useNetworkWorld({ review: { timeout: '1s' }, ...policy }, { files, env });
  for (const name of ['~/bin/gh', 'bin/gh']) chmodSync(world.path(name), 0o755);
  world.git('add', '-A');
  world.git('commit', '-qm', 'Start');
  world.env.PATH = `${world.path('~/bin')}:${world.env.PATH}`;
  return world;
}

describe('a program with a `host` rule', () => {
  requires(...networkNeeds());

  test.each(['staged', 'confined'])('runs in a pipeline that stays in the sandbox, at %s', async (level) => {
    const world = await useGhWorld({}, { AIRLOCK_LEVEL: level });
    const ran = await world.shell(
      'gh pr view "$(echo 7)" | tr a-z A-Z; gh pr list 2>&1; echo $?; cat "$(echo ~)"/.config/gh/*',
    );
    expect(ran.stdout).toBe('PR VIEW 7\npr list\n3\n');
    expect(await world.airlockJson(['trace'])).toMatchObject([
      { outcome: 'executed' },
      { target: 'gh pr view 7', host: true, effect: 'allow' },
      { target: 'gh pr list', host: true },
    ]);
  });

  test("asks by its real arguments, and a read that nobody approves is not the workspace's program", async () => {
    const world = await useGhWorld();
    const asked = await world.shell('verb=merge; gh pr $verb 7 2>/dev/null | cat; gh auth token | cat');
    expect([asked.stdout, asked.stderr]).toEqual(['', expect.stringContaining('Airlock denied this call')]);
    expect((await world.airlockJson(['trace'])).slice(1)).toMatchObject([
      { target: 'gh pr merge 7', outcome: 'denied' },
      { target: 'gh auth token', outcome: 'denied' },
    ]);
    const env = { PATH: `${world.path('bin')}:${world.env.PATH}` };
    expect((await world.airlock(['run', '--', 'gh', 'pr', 'list'], { env })).stdout).toBe('pr list\n');
  });

  test('sees what the command wrote before it, and the command sees what it wrote', async () => {
    const world = await useGhWorld({ disable: ['github-cli'], rules: [TRUSTED] });
    const ran = await world.shell(`
      git switch -qc hours && echo 9 > hours.txt && git add -A && git commit -qm Hours
      echo Body | GH_REPO=acme/shop gh pr create --title "$(echo "It's late")" --body-file - > made.txt
      git add -A && git commit -qm Made
      gh pr checkout 7 && git branch --show-current && cat theirs.txt; gh other`);
    expect([ran.stdout, ran.stderr]).toEqual(['theirs\nfetched\nin the sandbox: other\n', '']);
    expect(world.git('show', 'hours:made.txt')).toBe("hours Hours acme/shop\nIt's late\nBody\n");
    expect(world.git('status', '-sb')).toBe('## theirs\n?? theirs.txt\n');
    world.git('fsck');
  });

  test('does not run after writes that did not land', async () => {
    const world = await useGhWorld({ disable: ['github-cli'], rules: [TRUSTED] });
    const ran = await world.shell('git config core.fsmonitor ./bin/gh; gh pr create; echo went on');
    expect(ran).toMatchObject({
      status: 77,
      stdout: '',
      stderr: expect.stringContaining('stopped before gh'),
    });
    expect(world.read('.git/config')).not.toContain('fsmonitor');
  });
});
