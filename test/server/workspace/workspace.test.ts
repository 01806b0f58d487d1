import { chmodSync, renameSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { IgnoredPaths } from '../../../server/workspace/repository/ignored-paths';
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

test('many paths get the answers that each gets alone', () => {
  const lines = ['out', 'out/', '/out/*', 'out/**', 'o*', '*', '!*/', '!out', '!keep', '*.js', 'deep/', ''];
  const world = useWorld({ 'out/deep/tracked': '' });
  world.git('add', '-f', 'out');
  const folders = ['out', 'out/deep', 'new', 'new/out'];
  const files = ['out/keep', 'out/deep/tracked', 'out/deep/a.js', 'new/a', 'new/out/keep'].map(world.path);
  const filler = Array.from({ length: 200 }, (_, index) => `new/out/${index}`);
  const texts = fc.tuple(fc.shuffledSubarray(lines, { maxLength: 4 }), fc.constantFrom('\n', '\r\n'));
  fc.assert(
    fc.property(texts, ([chosen, ending]) => {
      world.write({ '.gitignore': chosen.join(ending) + ending });
      const [many, few] = [[...folders, ...filler], []].map((more) => {
        const ignored = new IgnoredPaths(world.workspace, world.home);
        ignored.expect([...more.map(world.path), ...files]);
        return files.map((path) => ignored.has(path, false));
      });
      expect(many).toEqual(few);
    }),
    {
      seed: 9,
      numRuns: 80,
      examples: [
        [[['/out/*', '!keep'], '\n']],
        [[['/out**', '!/out', '!keep'], '\n']],
        [[['', '!keep'], '\r\n']],
      ],
    },
  );
});

test('among very many paths, a folder is asked about with the other folders and without the files', () => {
  const world = useWorld({ '.gitignore': 'out/\nempty/\n*.log\n' });
  const files = Array.from({ length: 3000 }, (_, number) => `src/${number}.log`);
  const ignored = new IgnoredPaths(world.workspace, world.home);
  ignored.expect(['src', 'out', 'out/a', 'empty', ...files].map(world.path));

  expect(ignored.has(world.path('src'), true)).toBe(false);
  world.write({ '.gitignore': 'empty/\n' });
  expect(ignored.has(world.path('out'), true)).toBe(true);
  expect(ignored.has(world.path('src/0.log'), false)).toBe(false);
  expect(ignored.has(world.path('empty'), true)).toBe(true);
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
