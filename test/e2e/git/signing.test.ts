import { execFileSync } from 'node:child_process';
import { chmodSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { needs, requires } from '../../support/machine';
import { networkNeeds, useNetworkWorld } from '../../support/network-world';

const COMMIT = 'git commit -q --allow-empty -m "Open the shop"';

async function useSigningWorld(policy = {}) {
  const world = await useNetworkWorld(policy, { files: { '~/.ssh/config': '' } });
  for (const name of ['work', 'other'])
    execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', world.path(`~/.ssh/${name}`)]);
  world.write({ '~/.ssh/signers': `dev@example.com ${world.read('~/.ssh/work.pub')}` });
  const settings = {
    'gpg.format': 'ssh',
    'gpg.ssh.allowedSignersFile': '~/.ssh/signers',
    'user.signingKey': '~/.ssh/work',
    'commit.gpgSign': 'true',
  };
  for (const [key, value] of Object.entries(settings)) world.git('config', '--global', key, value);
  const signatures = async () =>
    (await world.airlockJson(['trace'])).filter(({ tool }) => tool === 'airlock/git-sign');
  return Object.assign(world, { signatures });
}

describe('signing', () => {
  requires(...networkNeeds(), needs.program('ssh-keygen'));

  test("signs a commit with the user's key, traces it, and signs nothing else", async () => {
    const world = await useSigningWorld();
    // A program that the repository names must not run outside the sandbox.
    world.write({ signer: `#!/bin/sh\ntouch ${world.base}/ran\nexit 1\n` });
    chmodSync(world.path('signer'), 0o755);
    world.git('config', 'gpg.ssh.program', world.path('signer'));
    expect(await world.shell(`${COMMIT} && git log --format="%G? %GS"`)).toMatchObject({
      stdout: 'G dev@example.com\n',
    });
    world.git('config', '--unset', 'gpg.ssh.program');
    world.git('verify-commit', 'HEAD');
    expect(world.exists('../ran')).toBe(false);

    const ran = await world.shell(`
      echo 'Pay the bearer' > /tmp/text
      "$(git config gpg.ssh.program)" -Y sign -n file -f ~/.ssh/work /tmp/text
      git -c user.signingKey=~/.ssh/other commit -q --allow-empty -m Other
      cat /tmp/text.sig; find ~ /tmp -type f -size -20 -exec grep -l 'BEGIN OPENSSH' {} +`);
    expect(ran.stdout).toBe('');
    expect(ran.stderr).toContain('signs only commits and tags');
    expect(ran.stderr).toContain("without the user's keys");
    expect(world.git('log', '--format=%s')).toBe('Open the shop\n');
    expect(await world.signatures()).toMatchObject([{ outcome: 'executed', rule: 'git-signing' }]);
    expect((await world.airlock(['trace', 'export'])).stdout).toContain('"subject":"Open the shop"');
  });

  test("can be denied by a rule, which leaves a project's own keys working", async () => {
    const world = await useSigningWorld({
      rules: [{ name: 'no-signing', effect: 'deny', tool: 'airlock/git-sign' }],
    });
    const denied = await world.shell(COMMIT);
    expect([denied.status, denied.stderr]).toEqual([128, expect.stringContaining('rule no-signing')]);
    const own = await world.shell(
      `ssh-keygen -q -t ed25519 -N '' -f /tmp/own && git -c user.signingKey=/tmp/own commit -q --allow-empty -m Own`,
    );
    expect([own.status, world.git('cat-file', '-p', 'HEAD')]).toEqual([
      0,
      expect.stringContaining('SSH SIG'),
    ]);
  });
});
