import { expect, test } from 'vitest';
import { parseDestination } from '../../../server/egress/destination';
import { Outside, proxyCredentials } from '../../../server/egress/outside';

test.each([
  ['a.example.test:443', 'example.test', false],
  ['a.example.test:443', ' other.test , *.Example.test', false],
  ['notexample.test:443', '.example.test', true],
  ['a.test:443', 'a.test:8443', true],
  ['a.test:8443', 'a.test:8443', false],
  ['10.1.2.3:443', '10.0.0.0/8', false],
  ['[2001:db8::7]:443', '10.0.0.0/8', true],
  ['a.test:443', '*', false],
  ['localhost:443', '', false],
])('%s with NO_PROXY=%j takes the proxy: %s', (target, NO_PROXY, expected) => {
  const outside = new Outside({ HTTPS_PROXY: 'proxy.test:8080', NO_PROXY });
  expect(outside.proxyFor(parseDestination(target), 'https')?.host).toBe(
    expected ? 'proxy.test:8080' : undefined,
  );
});

test('a proxy that cannot be used is named as the cause, not bypassed', () => {
  const outside = new Outside({ ALL_PROXY: 'socks5://proxy.test' });
  expect(() => outside.proxyFor(parseDestination('a.test:443'), 'https')).toThrow('http://');
});

test("a bare % in a proxy's password stands for itself", () => {
  expect(proxyCredentials(new URL('http://m%40e:50%off@proxy.test'))).toBe(`Basic ${btoa('m@e:50%off')}`);
});
