import { chmodSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { requires } from '../../support/machine';
import { networkNeeds, useNetworkWorld } from '../../support/network-world';

const IDENTITY = '[user]\nname = Dev\nemail = dev@example.com\n';
const TOKEN = `ghp_${'DECOY'.repeat(8)}`;

async function useGitWorld(files) {
  const world = await useNetworkWorld({}, { files });
  for (const [name, text] of Object.entries(files))
    if (typeof text === 'string' && text.startsWith('#!')) chmodSync(world.path(name), 0o755);
  return world;
}

describe("the user's git configuration", () => {
  requires(...networkNeeds());

  test('reaches commands with its includes, hooks and scripts', async () => {
    const world = await useGitWorld({
      '~/.gitconfig': `\ufeff${IDENTITY}[core]\r\nhooksPath = ~/hooks\r\n[includeIf "onbranch:work"]\npath = more/work\n[alias]\nhi = "!~/scripts/hi \\"a\\\\b\\""\n`,
      '~/more/work': '[user]\nemail = dev@work.example.com\n',
      '~/hooks/commit-msg': { link: '../dotfiles/ticket' },
      '~/dotfiles/ticket': '#!/bin/sh\necho "SHOP-1" > "$1"\n',
      '~/scripts/hi': '#!/bin/sh\nprintf "%s\\n" "$1"\n',
    });
    const commit = 'git commit -q --allow-empty -m x && git log -1 --format="%s %ae"';
    expect(await world.shell(`git hi; ${commit}; git switch -qc work; ${commit}`)).toMatchObject({
      stdout: 'a\\b\nSHOP-1 dev@example.com\nSHOP-1 dev@work.example.com\n',
    });
  });

  test('comes without its credentials, and the agent hears what git lacks', async () => {
    const world = await useGitWorld({
      '~/.gitconfig': `${IDENTITY}
        [credential]\nhelper = "!echo password=DECOY"
        [http "https://example.com"]\nextraHeader = X-Key: DECOY
        [url "https://me:DECOY@example.com/"]\ninsteadOf = work:
        [github]\ntoken = DECOY
        [sendemail]\nsmtpPass = DECOY
        [tracker]\nlogin = DECOY1234
        [filter "vault"]\nclean = "seal --password DECOY"
        [alias]\nnotes = !cat ~/notes.txt
        [core]\nhooksPath = ~/hooks
        [include]\npath = ~/.ssh/git`,
      '~/.ssh/git': '[alias]\nprivate = DECOY\n',
      '~/notes.txt': 'DECOY',
      '~/hooks/post-commit': `#!/bin/sh\necho ${TOKEN}\n`,
      '~/hooks/lib/settings': 'password = DECOY\n',
      '~/hooks/.git/config': 'DECOY',
      '~/hooks/pre-push': { link: '../notes.txt' },
      '.gitattributes': '*.sealed filter=vault\n',
      'a.sealed': 'plain',
    });
    const ran = await world.shell(
      'git config --list; git notes; cat ~/.gitconfig* ~/notes.txt; find ~/hooks -exec cat {} +; env; git add a.sealed',
    );
    expect(ran.stdout).toContain('alias.notes=');
    expect(ran.stdout + ran.stderr).not.toContain('DECOY');
    expect(ran.stderr).toContain('without `filter.vault.clean`');
    expect(ran.stderr).toContain(`without ${world.path('~/hooks/post-commit')}`);
    expect([ran.status, world.git('ls-files')]).toEqual([128, '']);
  });

  test('opens nothing from a file that commands can write to', async () => {
    const world = await useGitWorld({
      '~/.gitconfig': `${IDENTITY}[include]\npath = ../work/settings\n`,
      settings:
        '[core]\nhooksPath = ~/private\n[include]\npath = ~/private/settings\n[alias]\nhi = !echo hi\n',
      '~/private/settings': '[alias]\nprivate = DECOY\n',
      '~/scripts/lint': '#!/bin/sh\necho DECOY\n',
      '.git/hooks/pre-commit': { link: '../../../home/scripts/lint' },
    });
    const ran = await world.shell('git hi; git config alias.private; cat ~/private/* ~/scripts/*');
    expect(ran.stdout).toBe('hi\n');
    expect(ran.stderr).toContain(`without ${world.path('~/private')}`);
    expect(ran.stderr).toContain(`without ${world.path('~/scripts/lint')}`);
  });
});
