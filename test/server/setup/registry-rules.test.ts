import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { parsePolicy } from '../../../server/policy/reading/parse';
import { planDownloads } from '../../../server/setup/registry-rules';
import { imagine } from '../../support/judging';
import { useWorld } from '../../support/world';

const registries = (...others) => ({ npm: [], others, git: [] });

test.each([
  ['no rules', 'version: 1 # mine\n', 0],
  ['an empty list', 'version: 1 # mine\nrules:\n', 0],
  ['a single rule', 'version: 1 # mine\nrules: { name: a, effect: deny, net: a.test }\n', 1],
  [
    'a mark and CRLF',
    '\uFEFFversion: 1 # mine\r\nrules:\r\n  - { name: a, effect: deny, net: a.test }\r\n',
    1,
  ],
])('a policy with %s keeps what it had, and gains each registry once', (_name, text, others) => {
  const world = useWorld();
  const path = join(world.airlockHome, 'policy.yaml');
  world.write({ [path]: text });
  for (const url of ['https://one.test/simple', 'https://two.test']) {
    world.write({ [path]: planDownloads(world.folders, registries(url)).after });
    expect(planDownloads(world.folders, registries(url))).toBeNull();
  }
  const after = world.read(path);
  expect(after.split('\n')[0]).toBe(text.split('\n')[0]);
  const { rules } = parsePolicy(path, after.replace('\uFEFF', ''), 'user').spec;
  expect(rules).toHaveLength(others + 1);
  expect(rules.at(-1)).toMatchObject({
    methods: ['GET', 'HEAD'],
    net: ['https://one.test', 'https://two.test'],
  });
});

test("the only POST that git's rules allow is that of a fetch", () => {
  const world = useWorld();
  for (const remote of ['https://one.test/a.git', 'https://git.test/team/shop']) {
    const { path, after } = planDownloads(world.folders, { ...registries(), git: [remote] });
    world.write({ [path]: after });
  }
  const judge = imagine({ user: parse(world.read(join(world.airlockHome, 'policy.yaml'))) });
  const allows = (method) => (path) => judge.effect('net', `https://git.test${path}`, { method }) === 'allow';
  const fetches = ['/team/shop/git-upload-pack', '/other/lib.git/git-upload-pack'];
  const others = [
    '/api/files/info%2Frefs',
    '/r/info/refs/any',
    '/api/files/git-upload-pack',
    '/a.git/git-upload-pack/any',
  ];
  expect([...fetches, ...others].filter(allows('POST'))).toEqual(fetches);
  expect(allows('GET')('/team/shop/info/refs')).toBe(true);
});
