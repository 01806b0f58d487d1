import { expect, test } from 'vitest';
import {
  parseAddress,
  parseSshArguments,
  resolveSubmoduleUrl,
  showAddress,
} from '../../../server/egress/git/addresses';

const shown = (url) => {
  const address = parseAddress(url, '/work/shop', '/home/dev');
  return address && showAddress(address);
};

test.each([
  ['git@example.com:acme/shop.git', ['git@example.com', "git-upload-pack 'acme/shop.git'"]],
  ['ssh://git@example.com/~dev/shop', ['-4', 'git@example.com', "git-upload-pack '~dev/shop'"]],
  ['ssh://[::1]:2222/a%20b', ['-p', '2222', '::1', "git-receive-pack '/a b'"]],
  ["work:it's!", ['work', "git-upload-pack 'it'\\''s'\\!''"]],
])('%s is what git asks SSH for', (url, args) => {
  expect(showAddress(parseSshArguments(args).address)).toBe(shown(url));
});

test.each([
  ['https://dev:decoy@Example.com:443/shop.git/', 'https://example.com/shop.git'],
  ['../up.git', '/work/up.git'],
  ['./a:b', '/work/shop/a:b'],
  ['~/up.git', '/home/dev/up.git'],
  ['file:///srv/up.git', '/srv/up.git'],
  ['ext::sh -c true', null],
  ['git://example.com/shop', null],
  ['ssh://-oProxyCommand=true/shop', null],
  ['work:--help', null],
])('%s is %s', (url, expected) => expect(shown(url)).toBe(expected));

test.each([
  ['git@example.com:acme/shop.git', 'git@example.com:acme/theme.git'],
  ['https://example.com/acme/shop', 'https://example.com/acme/theme.git'],
])("a submodule's relative URL continues %s", (base, expected) => {
  expect(resolveSubmoduleUrl('../theme.git', base)).toBe(expected);
});
