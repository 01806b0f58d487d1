import { execFileSync } from 'node:child_process';
import { lstatSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { readEntry, sameEntry } from '../../../server/workspace/files/entries';
import { History } from '../../../server/workspace/history/history';
import { useWorld } from '../world';

/** Three commits on main, two more on `wip`, a merged branch and a stash. */
export const HISTORY = `
  for n in 1 2 3; do echo $n > f$n; seq 20 > a; git add -A; git commit -qm "main $n"; done
  git branch merged HEAD~1
  git switch -qc wip; for n in 1 2; do echo w$n > w; git add w; git commit -qm "wip $n"; done; git switch -q main
  sed -i 1s/.*/stashed/ a; git stash push -qm idea`;

export function shellIn(world) {
  return (script, cwd = world.workspace) =>
    execFileSync('bash', ['-ec', script], { cwd, env: world.env, encoding: 'utf8', stdio: 'pipe' });
}

function snapshot(folder, into = new Map(), root = folder) {
  for (const name of readdirSync(folder)) {
    const path = join(folder, name);
    into.set(path.slice(root.length), readEntry(path));
    if (lstatSync(path).isDirectory()) snapshot(path, into, root);
  }
  return into;
}

/** A repository and a `History`, with the change sets that real git makes in it. */
export function useGitWorld(setUp = HISTORY, initOptions = '') {
  const world = useWorld();
  const sh = shellIn(world);
  // A newer git goes on with its maintenance after the command has ended.
  sh('git config --global maintenance.auto false');
  sh(`${initOptions && `rm -rf .git; git init -q --template= ${initOptions}`}\n${setUp}`);
  const history = new History(world.airlockHome);
  const origin = { workspace: world.workspace, session: 'session', call: 'call', agent: 'agent' };

  /** Runs a script on the real files, and gives its change set. */
  function landed(script) {
    const before = snapshot(world.workspace);
    sh(script);
    const after = snapshot(world.workspace);
    return [...new Set([...before.keys(), ...after.keys()])]
      .sort()
      .map((name) => ({
        path: world.workspace + name,
        before: before.get(name) ?? null,
        after: after.get(name) ?? null,
      }))
      .filter(({ before, after }) => !sameEntry(before, after));
  }

  /** The same, but the files stay as they were. */
  function staged(script) {
    sh('mv work original; cp -a original work', world.base);
    const changes = landed(script);
    sh('rm -rf work; mv original work', world.base);
    return changes;
  }
  return { ...world, sh, history, origin, landed, staged };
}
