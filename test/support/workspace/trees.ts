import {
  chmodSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { entryOnDisk } from '../../../server/workspace/files/on-disk';
import { readEntry, sameEntry } from '../../../server/workspace/files/entries';

/** A tree maps names to text, to `['link', target]`, to `['executable', text]`, or to another tree. */
export function writeTree(folder, tree) {
  mkdirSync(folder, { recursive: true });
  for (const [name, node] of Object.entries(tree)) {
    const path = join(folder, name);
    if (typeof node === 'string') writeFileSync(path, node);
    else if (!Array.isArray(node)) writeTree(path, node);
    else if (node[0] === 'link') symlinkSync(node[1], path);
    else {
      writeFileSync(path, node[1]);
      chmodSync(path, 0o755);
    }
  }
}

export function readTree(path) {
  const stats = lstatSync(path);
  if (stats.isSymbolicLink()) return ['link', readlinkSync(path)];
  if (stats.isDirectory())
    return Object.fromEntries(readdirSync(path).map((name) => [name, readTree(join(path, name))]));
  return stats.mode & 0o100 ? ['executable', readFileSync(path, 'utf8')] : readFileSync(path, 'utf8');
}

function pathsIn(folder, prefix = '') {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => [
    prefix + entry.name,
    ...(entry.isDirectory() ? pathsIn(join(folder, entry.name), `${prefix}${entry.name}/`) : []),
  ]);
}

/** The change set that turns the folder `root` into the folder `staged`, as a sandbox would give it. */
function changesBetween(root, staged) {
  const [old, fresh] = [new Set(pathsIn(root)), new Set(pathsIn(staged))];
  return [...new Set([...old, ...fresh])]
    .sort((a, b) => a.length - b.length)
    .map((name) => ({
      path: join(root, name),
      before: old.has(name) ? readEntry(join(root, name)) : null,
      after: fresh.has(name) ? entryOnDisk(join(staged, name)) : null,
    }))
    .filter(({ before, after }) => !sameEntry(before, after));
}

/** A workspace holding `tree`, and a state folder, which go when the test ends. */
export function useTrees(tree = {}, parent = tmpdir()) {
  const base = realpathSync(mkdtempSync(join(parent, 'airlock-')));
  onTestFinished(() => rmSync(base, { recursive: true, force: true }));
  const [root, state] = [join(base, 'work'), join(base, 'state')];
  writeTree(root, tree);
  let calls = 0;
  return {
    base,
    root,
    state,
    origin: (session = 'one') => ({ workspace: root, session, call: `call-${++calls}`, agent: 'agent' }),
    /** The change set that would make the workspace hold `wanted`. */
    stage(wanted) {
      const staged = mkdtempSync(join(base, 'staged-'));
      writeTree(staged, wanted);
      return changesBetween(root, staged);
    },
  };
}
