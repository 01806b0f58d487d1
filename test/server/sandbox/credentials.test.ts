import { expect, it } from 'vitest';
import { textHoldsCredential } from '../../../server/sandbox/user-setup/credentials';

it.each([
  '//example.test/:_authToken=decoy',
  'index-url = https://me:decoy@example.test/simple',
  'url = https://decoydecoydecoy00@example.test/',
  '<server><password>decoy</password></server>',
  'machine example.test\n  password decoy',
  'requirepass decoy',
  '"apiKey": "decoy"',
  'client-key-data: decoy',
  'PrivateKey = decoy',
  'extraHeader = Authorization: Basic decoy',
  '-Xmx1g -Dhttp.proxyPassword=decoy',
  '--require x --token decoy',
  'export DB_PASSWORD="decoy"',
  '# -----BEGIN RSA PRIVATE KEY-----',
])('a credential is found in %j', (text) => expect(textHoldsCredential(text)).toBe(true));

it.each([
  '# password = example',
  '<!-- <password>example</password>\n-->',
  '<password>${env.PASSWORD}</password>',
  'PasswordAuthentication yes',
  'url = ssh://git@example.test/a',
  'token_file = /run/a',
  '-O2 -Wall --max-old-space-size=4096',
])('none is found in %j', (text) => expect(textHoldsCredential(text)).toBe(false));
