import { describe, expect, test } from 'vitest';
import { findLosses } from '../../../server/workspace/repository/losses/losses';
import { HISTORY, useGitWorld } from '../../support/workspace/git-world';

const WIP = ['commit wip 2', 'commit wip 1'];
const STASH = 'stash On main: idea';
const ALL = ['commit main 1', 'commit main 2', 'commit main 3', ...WIP, STASH];
const DROPPED = 'echo x > x; git add x; git commit -qm dropped; git reset -q --hard HEAD~';
const CLONE = 'git clone -q --bare . ../up.git; git remote add origin ../up.git; git fetch -q';
const SUBMODULE = 'git clone -q . ../up; git -c protocol.file.allow=always submodule -q add ../up sub';
const NESTED = 'git init -q --template= inner; git -C inner commit -q --allow-empty -m nested';
const STAGED_ONLY = 'echo staged > f1; git add f1; echo later > f1';
const LFS = `mkdir -p .git/lfs/objects/aa/aa; echo big > .git/lfs/objects/aa/aa/${'a'.repeat(64)}`;
const CLASH =
  'git switch -qc clash main~; echo clash > w; git add w; git commit -qm clash; echo unsaved > f1';
const REBASING = `${CLASH}; git rebase -q --autostash wip || :`;
const MERGING = `${CLASH}; git merge -q --autostash wip || :`;
const LONG_AGO = `GIT_COMMITTER_DATE='2020-01-01T00:00:00Z'`;

/** What the user did before, the session's commands, and what the last of those destroys. */
type Case = [user: string, commands: string | string[], lost: string[]];

const DESTROYS: Case[] = [
  ['', 'rm -rf .git/objects/*', ALL],
  ['git gc -q', 'chmod +w .git/objects/pack/*; truncate -s 100 .git/objects/pack/*.pack', ALL],
  ['', 'f=.git/objects/$(git rev-parse wip:w | sed "s,..,&/,"); rm -f $f; echo x > $f', ['commit wip 2']],
  ['', 'rm -rf .git', ALL],
  ['', 'rm .git/HEAD', ALL],
  ['', 'git branch -D wip', WIP],
  ['', 'git branch -f wip main', WIP],
  ['git pack-refs --all', 'sed -i /wip/d .git/packed-refs', WIP],
  ['git pack-refs --all', 'git rev-parse main > .git/refs/heads/wip', WIP],
  ['git tag -a v1 -m v1 wip; git branch -D wip', 'git tag -d v1', WIP],
  ['git switch -q wip', 'git reset -q --hard HEAD~2', WIP],
  ['', ['git branch keep wip; git branch -D wip', 'git branch -D keep'], WIP],
  [
    '',
    [
      'git switch -q wip; echo 3 > w; git commit -qa --amend --no-edit; git switch -q main',
      'git branch -D wip',
    ],
    WIP,
  ],
  ['', 'git rev-parse merged > .git/shallow', ['commit main 1']],
  ['git switch -q wip; git rm -q f1; git commit -qm gone', 'git reset -q --hard HEAD~', ['commit gone']],
  ['', 'git stash clear', [STASH]],
  [REBASING, 'rm -r .git/rebase-merge', ['stash On clash: autostash']],
  [MERGING, 'rm .git/MERGE_*', ['stash On clash: autostash']],
  ['', 'echo junk > .git/packed-refs', ['damaged file packed-refs']],
  ['', 'echo junk > .git/index', ['damaged file index']],
  ['', 'echo junk > .git/refs/heads/new', ['damaged file refs/heads/new']],
  ['echo 2 > f1; git stash -q', 'git stash drop -q stash@{1}', [STASH]],
  ['', 'git stash drop -q; echo other > a', [STASH]],
  [DROPPED, 'git reflog expire --expire=now HEAD main; git gc -q --prune=now', ['commit dropped']],
  [DROPPED, 'rm .git/logs/HEAD .git/logs/refs/heads/main', ['commit dropped']],
  [`${DROPPED}; git reflog expire --expire=now HEAD main`, 'git gc -q --prune=now', ['commit dropped']],
  [NESTED, 'rm -rf inner', ['commit nested']],
  [SUBMODULE, 'rm -rf .git/modules', ALL.slice(0, 3)],
  [
    'git worktree add -q --detach ../side; git -C ../side commit -q --allow-empty -m aside',
    'rm -rf .git/worktrees',
    ['commit aside'],
  ],
  [STAGED_ONLY, 'git reset -q --hard', ['staged file f1']],
  [STAGED_ONLY, 'rm .git/index', ['staged file f1']],
  [LFS, 'rm -rf .git/lfs', ['LFS object ']],
];

const ORDINARY: Case[] = [
  ['git switch -q wip', 'git reset -q HEAD~2', []],
  [
    '',
    'echo 2 > f1; git commit -qam next; git switch -q wip; git commit -q --amend -m other; git rebase -q main',
    [],
  ],
  ['git switch -q wip', 'git reset -q --soft HEAD~2; git commit -qm squashed', []],
  ['git switch -q --detach; git commit -q --allow-empty -m aside', 'git switch -q main', []],
  ['', 'git branch -d merged; git branch -m wip renamed; git gc -q', []],
  [
    '',
    [
      'git switch -qc own; echo o > o; git add o; git commit -qm own; git switch -q main',
      'git gc -q',
      'git branch -D own',
      'git gc -q',
    ],
    [],
  ],
  ['', ['git switch -qc own; git cherry-pick wip~ wip; git switch -q main', 'git branch -D own'], []],
  ['', ['echo 2 > f1; git stash -q', 'git stash drop -q'], []],
  ['sed -i 20s/.*/last/ a; git commit -qam last', 'git stash pop -q', []],
  ['echo u > u; git stash -qu', ['git stash apply -q', 'git stash drop -q'], []],
  [STAGED_ONLY, 'git stash -q; git stash pop -q', []],
  [STAGED_ONLY, 'git commit -qam all', []],
  ['echo staged > f1; git add f1', 'git reset -q', []],
  [`${CLONE}; git branch -D wip; git -C ../up.git branch -D wip`, 'git fetch -q --prune', []],
  [CLONE, 'git branch -D wip', []],
  [
    `export ${LONG_AGO}; ${DROPPED}; find .git/objects -type f -exec touch -d 2020-01-01 {} +`,
    'git gc -q',
    [],
  ],
  [
    `${DROPPED}; git reflog expire --expire=now HEAD main; git repack -qad --keep-unreachable`,
    'git gc -q',
    [],
  ],
  ['git clone -q --no-local . ../up', ['git clone -q --no-local ../up inner', 'rm -rf inner'], []],
  [NESTED, 'mv inner moved', []],
  [REBASING, 'git rebase --abort', []],
  [REBASING, 'git rebase --quit', []],
  [MERGING, 'git status -s; git merge --abort', []],
  ['', 'git update-index --index-version 4 --split-index', []],
];

async function lossesOf([user, commands]: Case, level, initOptions?) {
  const world = useGitWorld(`${HISTORY}\n${user}`, initOptions);
  const { history, origin } = world;
  const earlier = [commands].flat();
  const last = earlier.pop();
  for (const command of earlier) await history.record(world.landed(command), origin);
  const changes = world[level](last);
  const losses = await findLosses(changes, origin, {
    landings: history.landings,
    scratch: history.git.scratch,
  });
  for (const { path } of losses) expect(changes.map((change) => change.path)).toContain(path);
  return losses.map(({ kind, subject }) => `${kind} ${subject}`).sort();
}

describe.each(['staged', 'landed'])('a change set that is %s', (level) => {
  test.each([...DESTROYS, ...ORDINARY])('after `%s`, `%s` destroys %j', async (...one) => {
    expect(await lossesOf(one, level)).toEqual(one[2].toSorted());
  });
});

test('a repository with SHA-256 ids is read too', async () => {
  const packed: Case = ['git gc -q', 'rm -f .git/objects/pack/*', ALL];
  expect(await lossesOf(packed, 'staged', '--object-format=sha256')).toEqual(ALL.toSorted());
});
