import { expect, test } from 'vitest';
import { imagine, rules } from '../../../support/judging';

test.each([
  ['a.test/admin;x/y', 'deny'],
  ['a.test/;x/admin', 'deny'],
  ['a.test/shop;session=1', 'allow'],
  ['b.test/admin;.json', 'ask'],
  ['b.test/list.json', 'allow'],
  ['b.test/v;1/list', 'allow'],
])('a path is judged with and without its parameters: %s is %s', (target, effect) => {
  const allowed = ['a.test', 'https://b.test/*.json', 'https://b.test/v;1'];
  const user = {
    defaults: { net: 'ask' },
    rules: rules(['allow', 'net', allowed], ['deny', 'net', 'https://a.test/admin']),
  };
  expect(imagine({ user }).effect('net', `https://${target}`)).toBe(effect);
});

test.each([
  ['%2A', '*', 'other'],
  ['a%3F', 'a%3F', 'ab'],
  ['%7Ba,b%7D', '{a,b}', 'a'],
  ['{a%2Cb,c}', 'a,b', 'a'],
  ['a%5Cb', 'a%5cb', 'ab'],
  ['caf%C3%A9/*', 'café/menu', 'cafe/menu'],
])('what is encoded in the path %s stands for itself: it covers %s, and not %s', (path, inside, outside) => {
  const user = { defaults: { net: 'ask' }, rules: rules(['allow', 'net', `https://a.test/${path}`]) };
  const effects = [inside, outside].map((name) => imagine({ user }).effect('net', `https://a.test/${name}`));
  expect(effects).toEqual(['allow', 'ask']);
});
