import { join } from 'node:path';
import { expect, test } from 'vitest';
import { POLICY } from '../../support/hooks';
import { runInThisProcess } from '../../support/in-process';
import { useWorld } from '../../support/world';

runInThisProcess();

async function effects(userPolicy, files, requests) {
  const world = useWorld(files);
  world.write({ [join(world.airlockHome, 'policy.yaml')]: JSON.stringify({ version: 1, ...userPolicy }) });
  const input = requests
    .map(([action, target]) => JSON.stringify({ action, target, level: 'staged' }))
    .join('\n');
  return (await world.airlockJson(['check', '--batch'], { input })).map(({ effect }) => effect);
}

test("an untrusted clone opens nothing that the user's own defaults close", async () => {
  const defaults = { read: 'allow', write: 'deny', run: 'deny' };
  const requests = [
    ['run', 'git push'],
    ['run', 'ls'],
    ['write', '.git/HEAD'],
    ['read', '.env'],
    ['read', 'a.txt'],
  ];
  expect(await effects({ defaults }, { [POLICY]: 'version: 1' }, requests)).toEqual([
    'deny',
    'deny',
    'deny',
    'deny',
    'allow',
  ]);
});

test('a user policy that only allows hosts leaves the preset in force', async () => {
  const rules = [{ name: 'downloads', effect: 'allow', net: 'npm.example.com' }];
  const requests = [
    ['net', 'npm.example.com:443'],
    ['run', 'make'],
    ['read', '.env'],
  ];
  expect(await effects({ rules }, {}, requests)).toEqual(['allow', 'allow', 'deny']);
});
