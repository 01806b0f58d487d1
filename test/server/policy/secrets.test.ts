import { expect, test } from 'vitest';
import { loadLayer } from '../../../server/policy/reading/layer';
import { joinSettings } from '../../../server/policy/settings';

const good = { name: 'KEY', from: { env: 'KEY' }, net: 'a.test' };
const layerOf = (name, ...secrets) =>
  loadLayer('/policy.yaml', name, '/work', () => JSON.stringify({ version: 1, secrets }));

test.each([
  ['workspace', [good], /user's or the machine's/],
  ['user', [good, good], /another secret/],
  ['user', [{ ...good, from: {} }], /just one of/],
  ['user', [{ ...good, from: { env: 'A', command: 'b' } }], /just one of/],
  ['user', [{ ...good, from: { file: 'key' } }], /must start with/],
  ['user', [{ ...good, net: 'https://*/v1' }], /not `\*`/],
  ['user', [{ ...good, net: '10.0.0.0/8' }], /range/],
  ['user', [{ ...good, net: 'a.test:0' }], /port/],
])('in the %s layer, %j is an error', (layer, secrets, message) => {
  expect(layerOf(layer, ...secrets).findings).toMatchObject([
    { severity: 'error', message: expect.stringMatching(message) },
  ]);
});

test("layers' secrets are joined, and the machine's stands where names clash", () => {
  const layers = [
    layerOf('machine', good),
    layerOf('user', { ...good, net: 'b.test' }, { ...good, name: 'OTHER', net: '*.c.test' }),
  ];
  expect(layers.flatMap(({ findings }) => findings)).toEqual([]);
  expect(joinSettings(layers).secrets.map(({ net }) => net)).toEqual([['a.test'], ['*.c.test']]);
});
