import { expect, test } from 'vitest';
import { imagine, rules } from '../../support/judging';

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
