import { once } from 'node:events';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { registryAdvice, registryVariables } from '../../../server/gate/network/registries';
import { decodeText, secretsIn } from '../../../server/secrets/values';
import { scrub, scrubber } from '../../../server/support/scrub';

const scrubbed = (replacements, text) => scrubber(replacements)(Buffer.from(text), true).toString();

/** Each secret holds `zq`. */
const FILES = {
  dotenv:
    'DB_HOST=localhost\nexport DB_PASSWORD="zq pass" # old\n# OLD_TOKEN=zqzqzq\nPIN=zq1\nURL=postgres://app:zq-word@localhost/app\nOTHER=zq-thing\nB64=zq1aB2cD3eF4gH5i==',
  json: '{\n  "host": "localhost",\n  "db": { "password": "zq\\"quoted" },\n  "tokens": ["zq-one-1"]\n}',
  'JSON on one line':
    '{"host":"localhost","apiKey":"zqzqzq","pin":"x","key":"-----BEGIN PRIVATE KEY-----\\nzqAAAAAAAA\\n-----END PRIVATE KEY-----\\n"}',
  yaml: 'db:\n  host: localhost\n  password: zqzqzq\n  private_key: |\n    zqfirstline\n    zqsecondline\n',
  toml: '[db]\nhost = "localhost"\npassword = \'zqzqzq\'\nsecret = """\nzqlongtext\n"""\n',
  ini: '[default]\nhost = localhost\naws_secret_access_key = zq/abc+def ; mine\n',
  pem: '-----BEGIN PRIVATE KEY-----\nzqMIIEvQIBADANBgkqhkiG9w0BAQEFAASC\nzqend==\n-----END PRIVATE KEY-----\n',
  'a bare token': 'zqtoken\n',
  netrc: 'machine localhost login me password zqzqzq\n',
  pgpass: 'localhost:5432:app:me:zqzqzq\n',
};

test.each(Object.entries(FILES))('the secrets of %s are found, however it is saved', (_format, text) => {
  const windows = `\ufeff${text.replaceAll('\n', '\r\n')}`;
  for (const bytes of [Buffer.from(text), Buffer.from(windows), Buffer.from(windows, 'utf16le')]) {
    const secrets = secretsIn(decodeText(bytes));
    expect(scrubbed(secrets, decodeText(bytes))).not.toContain('zq');
    expect(scrubbed(secrets, 'localhost default password')).toBe('localhost default password');
  }
});

test('ordinary settings are no secrets', () => {
  const settings = `NODE_ENV=production\nPORT=3000\nDEBUG=true\nAPI=https://api.example.com/v1\nREDIS=redis:6379
APP_NAME="My Shop"\nAWS_REGION=eu-west-1\nBIND=127.0.0.1\nUPLOADS=./data/uploads\nMAIL=dev@example.com\nTOKEN_TTL=360000\nEMPTY_KEY=`;
  expect([...secretsIn(settings).keys()]).toEqual([]);
});

test('a stock password is replaced only beside its name', () => {
  const secrets = secretsIn('DB_PASSWORD=postgres\nDB_USER=postgres\n');
  expect(scrubbed(secrets, 'DB_PASSWORD=postgres, postgres')).toBe('DB_PASSWORD=[redacted], postgres');
});

test('many secrets are replaced as a regular expression would, longest first, wherever the output is cut', () => {
  const word = (maxLength) =>
    fc.string({ unit: fc.constantFrom('a', 'b'), minLength: 1, maxLength, size: 'max' });
  const property = fc.property(
    fc.array(word(12), { minLength: 1 }),
    word(80),
    fc.nat(80),
    (secrets, text, cut) => {
      const pattern = new RegExp(secrets.toSorted((a, b) => b.length - a.length).join('|'), 'g');
      const pass = scrubber(new Map(secrets.map((secret) => [secret, `<${secret.length}>`])));
      const parts = [pass(Buffer.from(text.slice(0, cut)), false), pass(Buffer.from(text.slice(cut)), true)];
      expect(parts.join('')).toBe(text.replace(pattern, ({ length }) => `<${length}>`));
    },
  );
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test('a terminal echoes a key that could be the start of a secret', async () => {
  const stream = scrub(new Map([['secret', '*']]), true);
  stream.write('s');
  expect(String(await once(stream, 'data'))).toBe('s');
  stream.destroy();
});

test.each([
  ['https://a.test/x7Kq2mZp9Lw4Rt8v/team/', 'https://a.test/airlock-withheld/team/'],
  ['https://a.test/t/plain/simple?token=plain', 'https://a.test/t/airlock-withheld/simple'],
  ['https://a.test/0123456789abcdef0123456789abcdef,direct', 'https://a.test/airlock-withheld,direct'],
  ['https://a.test/declared/simple', 'https://a.test/placeholder/simple'],
  ['https://a.test/api/v4/projects/12345678/packages/npm-virtual2/', undefined],
])("a token in a registry's URL stays out of the sandbox: %s", (url, shown = url) => {
  const disguises = new Map([['declared', 'placeholder']]);
  expect(registryVariables({ GOPROXY: url }, '/nowhere', String, disguises)).toEqual({ GOPROXY: shown });
  expect(registryAdvice(`404 ${shown}`)).toHaveLength(shown.includes('withheld') ? 1 : 0);
});
