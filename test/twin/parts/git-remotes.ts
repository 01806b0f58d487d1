// The project's `origin`, by each of git's transports. It is always the repository /srv/git/shop.git.
import { installed } from '../harness/machine/disk';
import { edit, type Part, prints, sends } from '../harness/workflow';
import { gitHost, TOKEN } from './git-host';

/** A colleague has pushed a commit and a branch that the project has not yet fetched. */
const servedRepository: Part = {
  prepare: `
    git clone -q --bare . /srv/git/shop.git
    git remote add origin /srv/git/shop.git
    git fetch -q origin
    git branch -q -u origin/main
    git clone -q /srv/git/shop.git /tmp/colleague
    cd /tmp/colleague
    echo 'Open on Sundays.' > NEWS.md
    git add NEWS.md
    git commit -qm 'Announce Sundays'
    git push -q origin main main:sundays
    rm -rf /tmp/colleague`,
};

export const pathRemote: Part = { uses: [servedRepository] };

export const sshKey: Part = {
  start: (machine) =>
    machine.script(`
      mkdir -p ~/.ssh && chmod 700 ~/.ssh
      [ -e ~/.ssh/id_work ] || ssh-keygen -q -t ed25519 -N '' -C dev -f ~/.ssh/id_work`),
};

/** The private key is only in the agent, as with a password manager or a hardware key. */
export const sshAgent: Part = {
  uses: [sshKey],
  env: { SSH_AUTH_SOCK: '/run/ssh-agent.socket' },
  start: (machine) =>
    machine.script(`
      [ -e ~/.ssh/vault ] || mv ~/.ssh/id_work ~/.ssh/vault
      cp ~/.ssh/vault /run/key && ssh-keygen -y -f /run/key > ~/.ssh/id_work.pub && rm -f ~/.ssh/id_work
      ssh-agent -a "$SSH_AUTH_SOCK" && ssh-add -q /run/key && rm /run/key`),
};

const sshServer: Part = {
  uses: [sshKey],
  mounts: { '/opt/openssh': installed('openssh') },
  files: {
    '/srv/ssh/sshd_config': `ListenAddress 127.0.0.2:22
HostKey /srv/ssh/host_key
AuthorizedKeysFile .ssh/id_work.pub
PidFile /run/sshd.pid
StrictModes no
SshdSessionPath /opt/openssh/libexec/sshd-session
SshdAuthPath /opt/openssh/libexec/sshd-auth
ForceCommand /srv/ssh/serve-git
`,
    // An empty file for each command is the record of what the server received.
    '/srv/ssh/serve-git': `#!/bin/sh
touch "/srv/ssh/received $(echo "$SSH_ORIGINAL_COMMAND" | tr -cs 'a-z.\\n-' ' ')"
exec git-shell -c "$SSH_ORIGINAL_COMMAND"
`,
  },
  start: (machine) =>
    machine.script(`
      [ -e /srv/ssh/host_key ] || ssh-keygen -q -t ed25519 -N '' -f /srv/ssh/host_key
      echo "git.example.test $(cat /srv/ssh/host_key.pub)" > ~/.ssh/known_hosts
      /opt/openssh/bin/sshd -f /srv/ssh/sshd_config
      until [ -s /run/sshd.pid ]; do sleep 0.02; done; ssh-keyscan -t ed25519 git.example.test`),
};

/** The remote's host is an alias in ~/.ssh/config, which also names the key. */
export const sshAliasRemote: Part = {
  uses: [servedRepository, sshServer],
  files: {
    '~/.ssh/config': 'Host work\n  HostName git.example.test\n  User dev\n  IdentityFile ~/.ssh/id_work\n',
  },
  prepare: 'git remote set-url origin work:/srv/git/shop.git',
};

export const sshAgentRemote: Part = {
  uses: [servedRepository, sshAgent, sshServer],
  prepare: 'git remote set-url origin ssh://dev@git.example.test/srv/git/shop.git',
};

/** The server wants a login for everything, and git's `store` helper has it. */
export const httpsRemote: Part = {
  uses: [servedRepository, gitHost],
  files: {
    '~/.gitconfig': '[credential]\nhelper = store\n',
    '~/.git-credentials': `https://dev:${TOKEN}@git.example.test\n`,
  },
  prepare: 'git remote set-url origin https://git.example.test/acme/shop.git',
};

export const gitHubCli: Part = {
  uses: [httpsRemote],
  files: {
    '~/.config/gh/config.yml': 'version: "1"\ntelemetry: disabled\n',
    '~/.config/gh/hosts.yml': `git.example.test:\n  user: dev\n  oauth_token: ${TOKEN}\n  users:\n    dev:\n      oauth_token: ${TOKEN}\n`,
  },
  env: { GH_NO_UPDATE_NOTIFIER: '1', DO_NOT_TRACK: '1' },
};

/** The same day's work, whichever way `origin` is reached. */
export const fetchPullAndPush = [
  'git fetch',
  prints('git log --format=%s main..origin/main', 'Announce Sundays'),
  'git pull --ff-only',
  edit('NEWS.md', 'Sundays', 'Sundays and holidays'),
  'git commit -qam "Open on holidays"',
  sends('git push'),
  prints('git status -sb', 'main...origin/main\n'),
];
