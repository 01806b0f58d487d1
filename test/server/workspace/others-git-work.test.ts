import { expect, test } from 'vitest';
import { analyse } from '../../../server/shell/analyse';
import { OthersGitWork } from '../../../server/workspace/repository/authorship/others-git-work';
import { findLosses } from '../../../server/workspace/repository/losses/losses';
import { HISTORY, useGitWorld } from '../../support/workspace/git-world';

/** Before the command, `f1` and `f2` have unstaged edits, and there is a remote with a tag that is not fetched. */
const SET_UP = `${HISTORY}
  git clone -q --bare . ../up.git; git remote add origin ../up.git; git -C ../up.git tag theirs wip
  echo edited > f1; echo edited > f2`;

/** The user acts just after the command, and before Airlock looks. The user's saves to `saved` come from an editor. */
async function runBeside(command, user) {
  const { landed, history, origin, workspace } = useGitWorld(SET_UP);
  const started = Date.now();
  const changes = landed(`${command}\n${user}`).filter(({ path }) => !path.endsWith('/saved'));
  const analysis = analyse(command);
  const commands = () =>
    'limit' in analysis ? [] : analysis.commands.map(({ words }) => words.map(({ text }) => text));
  const { scratch } = history.git;
  const others = await OthersGitWork.find(changes, { commands, started, workspace, scratch });
  const losses = await findLosses(changes, origin, { landings: history.landings, scratch });
  const left = [...others.pathsToLeave(losses)].map((path) => path.slice(`${workspace}/.git/`.length));
  return { isEmpty: others.isEmpty, left };
}

test.each([
  ['git gc -q', 'git add f1', 'index'],
  ['git gc -q', 'git rm -q --cached f3', 'index'],
  ['git add f1', 'git add f2', 'index'],
  ['git commit -qm f2 -- f1', 'git add f2', 'index'],
  ['git switch -qc topic', 'git add f2', 'index'],
  ['git reset -q', 'git add f2', 'index'],
  ['git add -A', 'echo mine > saved; git add saved', 'index'],
  ['file=f3; echo new > $file; git add $file', 'git add f2', 'index'],
  ['git gc -q', 'git tag mine', 'refs/tags/mine'],
  ['git gc -q', 'git tag mine; git pack-refs --all', 'packed-refs'],
  ['git tag agent', 'git tag mine', 'refs/tags/mine'],
  ['git fetch -q', 'git tag mine', 'refs/tags/mine'],
  ['git branch agent', 'git branch mine', 'refs/heads/mine'],
  ['git branch agent', 'git branch -f merged main', 'refs/heads/merged'],
  ['git branch -D wip', 'git branch -d merged', 'refs/heads/merged'],
  ['git stash list', 'git stash -q', 'refs/stash'],
  ['git stash -q -- f1', 'git stash -q', 'refs/stash'],
  ['git gc -q', 'git symbolic-ref HEAD refs/heads/merged', 'HEAD'],
  ['git branch agent', 'git switch -qc mine', 'HEAD'],
  ['git reset -q', 'git reset -q --soft HEAD~', 'refs/heads/main'],
])('beside `%s`, what `%s` wrote to %s stays', async (command, user, file) => {
  const { isEmpty, left } = await runBeside(command, user);
  expect(isEmpty).toBe(false);
  expect(left).toContain(file);
});

test.each([
  'git gc -q',
  'git add -A && git commit -qm all',
  'git commit -qam all',
  'git -C . mv f3 f4; git rm -q a',
  'file=f3; echo new > $file; git add $file',
  'git switch -q wip',
  'git checkout -qb topic; git tag -a v1 -m release',
  'git reset -q --hard HEAD~',
  'git merge -q wip',
  'git stash -q',
  'git stash pop -q',
  'git fetch -q',
  'git branch -m renamed',
  'git branch -D $(echo wip)',
  'git worktree add -q ../side',
  'rm .git/refs/heads/merged',
])("all that `%s` did is the command's own", async (command) => {
  expect((await runBeside(command, 'git status')).isEmpty).toBe(true);
});

test('refs that an unknown hand deleted come back once a person has refused the loss', async () => {
  expect((await runBeside('true', 'git branch -D wip merged')).left).toEqual([]);
});
