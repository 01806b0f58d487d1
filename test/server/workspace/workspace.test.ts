import { chmodSync, renameSync } from 'node:fs';
import { expect, test } from 'vitest';
import { IgnoredPaths } from '../../../server/workspace/ignored-paths';
import { findWorkspace } from '../../../server/workspace/workspace';
import { useWorld } from '../../support/world';

test('the workspace is the nearest with .airlock, else the git root, else the folder', () => {
  const { path, home, workspace } = useWorld({
    'a/.airlock/x': '',
    'a/b/x': '',
    'c/x': '',
    '~/.airlock/x': '',
    '~/p/x': '',
  });
  expect(findWorkspace(path('a/b'), home)).toEqual({
    root: path('a'),
    repository: path('.git'),
    gitFolder: path('.git'),
  });
  expect(findWorkspace(path('c'), home)).toEqual({
    root: workspace,
    repository: path('.git'),
    gitFolder: null,
  });
  renameSync(path('.git'), path('~/.git'));
  expect(findWorkspace(path('~/p'), home).root).toBe(path('~/p'));
  for (const folder of [home, '/']) expect(() => findWorkspace(folder, home)).toThrow('too wide');
});

test('git says what is ignored, and runs nothing that the repository names', () => {
  const world = useWorld({
    '.gitignore': 'out/\nlinked\n',
    'out/tracked': '',
    linked: { link: 'out' },
    monitor: '#!/bin/sh\ntouch ran\n',
  });
  chmodSync(world.path('monitor'), 0o755);
  world.git('add', '-f', 'out/tracked');
  world.git('config', 'core.fsmonitor', world.path('monitor'));
  const paths = ['out/new/a.js', 'linked/a', 'out/tracked', ':(x)*', '../out/a'].map(world.path);
  const ignored = new IgnoredPaths(world.workspace, world.home);
  ignored.expect(paths);

  expect(ignored.has(paths[0], false)).toBe(true);
  // The other answers came with the first.
  world.write({ '.gitignore': '' });
  expect(paths.map((path) => ignored.has(path, false))).toEqual([true, true, false, false, false]);
  expect(world.exists('ran')).toBe(false);
});
