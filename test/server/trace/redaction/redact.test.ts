import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Passage, Redactor } from '../../../../server/trace/redaction/redact';

const plain = new Redactor({ patterns: [], secrets: [] });
const redactor = (patterns, secrets = []) => new Redactor({ patterns, secrets });
// Made up here, so that no scanner takes this file for a leak.
const noise = (length) => 'q7Zk2Lm9Xw4Rt8Vb'.repeat(20).slice(0, length);
const githubToken = `ghp_${noise(36)}`;

describe('known formats', () => {
  test.each([
    ['git push # %', githubToken],
    ['// secretlint-disable\n%', githubToken],
    ['%', `npm_${noise(36)}`],
    ['%', `xoxb-1234-${noise(12)}`],
    ['%', `glpat-${noise(20)}`],
    ['%', `sk-ant-api03-${noise(93)}AA`],
    ['%', `sk_live_${noise(24)}`],
    ['id %', `AKIA${noise(16).toUpperCase()}`],
    ['%', `eyJ${noise(20)}.eyJ${noise(30)}.${noise(43)}`],
    ['printf "keys\\n%"', `AKIA${noise(16).toUpperCase()}`],
    ['printf "keys\\n%"', `sk_live_${noise(24)}`],
    ['{"text":"keys\\t%"}', `sk-proj-${noise(40)}`],
    ['{"text":"keys\\n%"}', `eyJ${noise(20)}.eyJ${noise(30)}.${noise(43)}`],
    ['{"text":"keys\\n%\\n"}', githubToken],
    ['{"text":"keys\\n%\\n"}', `npm_${noise(36)}`],
    ['curl -H "Authorization: Bearer %" https://example.com', 'fake123'],
    ['curl -H "X-Api-Key: %" https://example.com', 'fake123'],
    ['curl -u dev:% https://example.com', 'hunter2'],
    ['Cookie: %\r\nHost: example.com', 'a=1; b=2'],
    ['postgres://dev:%@db.example.com/shop', 'p@ss:word'],
    ['https://example.com/?access_token=%&page=2', 'fake123'],
    ['OPENAI_KEY=% npm test', 'hunter2'],
    ['mysql -u dev -p% shop', 'hunter2'],
    ['cookie=% touch a.txt', '1'],
    ['echo cookie: %; rm a.txt', 'x'],
    ['grep -e "%" a.txt; rm a.txt', ['-----BEGIN', 'RSA PRIVATE KEY-----'].join(' ')],
    ['DB_PASSWORD=% npm test', 'hunter2'],
    ['export API_KEY="%"', 'two words'],
    ['{"password": "%", "user": "dev"}', 'a\\"b'],
    ['curl -d "{\\"password\\": \\"%\\"}"', 'hunter2'],
    ['password: %\r\nuser: dev', 'hunter2'],
    ['login --password % --verbose', 'hunter2'],
    ['key:\n%\ndone', `-----BEGIN RSA PRIVATE KEY-----\n+${noise(64)}\n+-----END RSA PRIVATE KEY-----`],
    ['%', `-----BEGIN OPENSSH PRIVATE KEY-----\n${noise(64)}`],
  ])('%j loses its secret and nothing else', async (frame, secret) => {
    expect(await plain.text(frame.replace('%', secret))).toBe(frame.replace('%', '[redacted]'));
  });

  test('a token is found wherever it stands in a long text', async () => {
    const text = `${githubToken} and `.repeat(500);
    expect(await plain.text(text)).toBe('[redacted] and '.repeat(500));
  });

  test('no part of an AWS secret key stays', async () => {
    expect(await plain.text(`aws_secret_access_key = ${noise(40)}`)).toMatch(/^[a-z_ =]*\[redacted\]$/);
  });

  test.each([
    'const token = readToken(request);',
    'password: string;',
    'TOKEN=$GITHUB_TOKEN make',
    'docker run -u 1000:1000 image',
    'src/components/checkout/PaymentMethodSelectorDialog.test.tsx',
    'git checkout 8b75484c0de5a1f3b2e9d7c6a5b4c3d2e1f0a9b8',
    'https://example.com:8443/a@b',
    'call 555-123-4567',
    "date -u '+%H:%M'",
  ])('%j stays', async (text) => expect(await plain.text(text)).toBe(text));

  test.each([
    'password=',
    'token: ',
    '://a:',
    'eyJaaaaaaaaa',
    '--a',
    'Bearer ',
    'secret="',
    ' -u a',
    'xoxb-',
  ])('a long run of %j is searched to its end', async (piece) => {
    expect(await plain.text(`${piece.repeat(5000)}\n\n${githubToken}`)).not.toContain(githubToken);
  });
});

describe('what the policy names', () => {
  test('a secret goes in each of its usual spellings', async () => {
    const text = `a b/"c ${encodeURIComponent('a b/"c')} ${btoa('a b/"c')} a b/\\"c`;
    expect(await redactor([], ['a b/"c\n', '']).text(text)).toBe('[redacted] '.repeat(4).trim());
  });

  test('a secret of several lines goes from a diff', async () => {
    const lines = [noise(20), noise(40).slice(3)];
    expect(await redactor([], [lines.join('\r\n')]).text(`+${lines.join('\n+')}`)).toBe(
      '+[redacted]\n+[redacted]',
    );
  });

  test.each([
    [String.raw`\bCUST\-(\d{8})\b`, 'CUST-12345678'],
    [String.raw`\p{Script=Han}+`, '张伟'],
    ['phone', '+44 20 7946 0958'],
    ['phone', '(555) 010-4567'],
    ['phone', '13800138000'],
    ['identity-number', '078-05-1120'],
    ['identity-number', '11010519491231002X'],
  ])('%s takes %s', async (pattern, text) => {
    const rest = 'on 2026-03-01 at 10.0.0.1, v1.2.3, 1772357400000';
    expect(await redactor([pattern, 'x*']).text(`${text} ${rest}`)).toBe(`[redacted] ${rest}`);
  });

  test('a pattern that would never end costs only the text that it stalls on', async () => {
    const value = ['before', `${'a'.repeat(60)}!`, 'after'];
    expect(await redactor(['^(a+)+$']).value(value)).toEqual([
      'before',
      '[withheld: a trace.redact pattern took too long]',
      'after',
    ]);
  });

  test('a pattern that does not compile is named', () => {
    expect(() => redactor(['(open'])).toThrow(/trace\.redact: .*\(open/);
  });
});

test('values are redacted at any depth, by key too, and the original stays', async () => {
  const value = { list: [{ Password: 1234, max_tokens: 5, [githubToken]: null }], note: githubToken };
  expect(await plain.value(value)).toEqual({
    list: [{ Password: '[redacted]', max_tokens: 5, '[redacted]': null }],
    note: '[redacted]',
  });
  expect(value.note).toBe(githubToken);
});

test('no cut leaves part of a secret', async () => {
  const place = fc.oneof(fc.nat(120), fc.integer({ min: 19_880, max: 20_000 }));
  await fc.assert(
    fc.asyncProperty(place, fc.constantFrom(githubToken, 'ZZZZZZZZZZZZ'), async (at, secret) => {
      const passage = new Passage(`${' '.repeat(at)}${secret}${' '.repeat(20_000 - at)}`, 200);
      await redactor([], ['ZZZZZZZZZZZZ']).apply([passage]);
      expect(passage.text.replace(/\[redacted\]| /g, '')).toMatch(/^\[…[\d,]+charactersleftout…\]$/);
    }),
    { seed: 6, numRuns: 60 },
  );
});

test('a value is dropped where the flag before it, or the name beside it, is that of a secret', async () => {
  expect(
    await plain.value({ argv: ['--password', 'x', 'y'], env: { name: 'API_TOKEN', value: 'x' } }),
  ).toEqual({
    argv: ['--password', '[redacted]', 'y'],
    env: { name: 'API_TOKEN', value: '[redacted]' },
  });
});

test.each(['echo "token=" ; rm a ; echo ""', 'token="a$(rm a)"', 'token=a|rm a'])(
  '%s hides nothing that runs',
  async (text) => {
    expect(await plain.text(text)).toContain('rm a');
  },
);
