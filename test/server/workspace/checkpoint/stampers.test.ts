import { linkSync, mkdirSync, renameSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { deviceThatDatesFolders } from '../../../../server/workspace/checkpoint/folder-lists';
import { Stampers } from '../../../../server/workspace/checkpoint/stampers';
import { useWorld } from '../../../support/world';

const LONG_AGO = new Date('2001-01-01');
const CHANGES = {
  'a new file': (at) => writeFileSync(at('new'), ''),
  'a new folder': (at) => mkdirSync(at('new')),
  'a deletion': (at) => rmSync(at('file')),
  'a rename': (at) => renameSync(at('file'), at('new')),
  'a write of the same size': (at) => writeFileSync(at('file'), 'two'),
  'a write through a hard link elsewhere': (at) => writeFileSync(at('../link'), 'two'),
};

test.for(Object.entries(CHANGES))(
  "the threads see %s, though the folder's time is set back",
  async ([, change]) => {
    const world = useWorld({ 'src/file': 'one' });
    const at = (name) => join(world.path('src'), name);
    linkSync(at('file'), at('../link'));
    utimesSync(at('.'), LONG_AGO, LONG_AGO);
    expect(deviceThatDatesFolders(world.home)).toBe(statSync(at('.')).dev);
    const stampers = new Stampers(world.home);
    onTestFinished(() => stampers.close());
    async function stamp() {
      // Only a list that has settled is used again, and only a large folder gets a thread.
      await delay(100);
      return (await stampers.stamp(new Map([[at('.'), 20_000]]))).get(at('.'));
    }

    const first = await stamp();
    expect([first, await stamp()]).toEqual([expect.any(String), first]);
    change(at);
    utimesSync(at('.'), LONG_AGO, LONG_AGO);
    expect(await stamp()).not.toBe(first);
  },
);
