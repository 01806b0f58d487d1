import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { PRESETS } from '../../../../policy-schema/presets';
import { starterPolicy } from '../../../../server/config/starter';
import { parsePolicy } from '../../../../server/policy/reading/parse';

const parse = (text) => parsePolicy('policy.yaml', text, 'workspace');
const rule = (body) => `version: 1\nrules:\n  - { name: a, ${body} }\n`;

/** Each finding with the text that it underlines. */
function findings(text) {
  const lines = text.replace(/^\uFEFF/, '').split('\n');
  return parse(text).yaml.findings.map(({ range: { start, end }, ...rest }) => ({
    ...rest,
    at: lines[start.line].slice(start.character, end.line === start.line ? end.character : undefined),
  }));
}

test('the presets and the starter policies have no finding', () => {
  for (const text of [...PRESETS.values(), starterPolicy('ask'), starterPolicy('allow')]) {
    expect(findings(text)).toEqual([]);
  }
});

test.each([
  ['version: 1\nrulez: []', 'unknown-key', 'rulez', 'did you mean `rules`?'],
  ['\uFEFFVersoin: 1\r\nversion: 1\r\n', 'unknown-key', 'Versoin', 'did you mean `version`?'],
  ['version: 1\nsandbox: { limits: { memroy: 1GiB } }', 'unknown-key', 'memroy', '`memory`'],
  [rule('effect: ask, read: a, when: { agent: x }'), 'unknown-key', 'agent', '`agents`'],
  ['version: 1\nrules: { name: a, efect: ask, read: a }', 'unknown-key', 'efect', '`effect`'],
  ['', 'missing-key', '', 'version: 1'],
  ['version: 1\nversion: 1', 'duplicate-key', 'version', 'twice'],
  ['version:\u00a01\nrules: []', 'syntax', 'version:\u00a01', 'no-break space'],
  ['version: 1\n---\nrules: []', 'syntax', '---', 'one YAML document'],
  ['version: 2', 'unknown-version', '2', 'version: 1'],
  ['- a', 'wrong-type', '- a', 'a map'],
  [rule('effect: alow, read: a'), 'invalid-value', 'alow', 'did you mean `allow`?'],
  [rule('read: a'), 'missing-key', 'a', '`effect`'],
  [rule('effect: ask'), 'no-target', 'a', 'read, write'],
  [rule('effect: ask, read: []'), 'invalid-value', '[]', 'at least one'],
  [rule('effect: ask, read: a, run: b'), 'mixed-targets', 'run', 'a rule each'],
  [rule('effect: ask, read: a, host: true'), 'misplaced-key', 'host', '`run` rules'],
  [rule('effect: ask, run: a, when: { own: true }'), 'misplaced-key', 'own', 'paths'],
  [rule('effect: ask, run: a, host: yes'), 'wrong-type', 'yes', '`true` or `false`'],
  [rule('effect: ask, run: a, limit: 3/day'), 'invalid-value', '3/day', '30/min'],
  [rule('effect: ask, run: a, when: { hours: 9-5 }'), 'invalid-value', '9-5', '09:00-18:00'],
  [rule('effect: ask, run: a, reveal: ../x'), 'invalid-pattern', '../x', 'inside the workspace'],
  [rule('effect: deny, run: "curl * | sh"'), 'invalid-pattern', '"curl * | sh"', 'one command'],
  [rule('effect: deny, read: [a, src\\gen]'), 'invalid-pattern', 'src\\gen', 'separate folders'],
  [rule('effect: deny, read: ../a'), 'invalid-pattern', '../a', '`..`'],
  [rule('effect: deny, read: a*a*a*a*b'), 'invalid-pattern', 'a*a*a*a*b', 'at most 3'],
  [rule('effect: deny, net: example.com/a'), 'invalid-pattern', 'example.com/a', 'https://'],
  [rule('effect: deny, net: a*.example.com'), 'invalid-pattern', 'a*.example.com', 'wildcard'],
  [rule('effect: deny, tool: fetch'), 'invalid-pattern', 'fetch', 'server/tool'],
  [rule('effect: deny, read: "*.pem"'), 'root-only-pattern', '"*.pem"', '**/*.pem'],
  [rule('effect: deny, read: "a, b"'), 'missing-brackets', '"a, b"', '[a, b]'],
  [rule('effect: deny, read: "!a"'), 'literal-negation', '"!a"', '`except`'],
  [rule('effect: deny, read: $HOME/a'), 'literal-variable', '$HOME/a', '`~/`'],
  [rule('effect: deny, run: "git push:*"'), 'colon-star', '"git push:*"', 'further words'],
  [rule('effect: deny, read: *.env'), 'needs-quotes', '*.env', 'quotes'],
  ['version: 1\ndisable: !foo/**', 'needs-quotes', '!foo/**', 'quotes'],
  [`${rule('effect: ask, run: b')}  - { name: a, effect: ask, run: c }`, 'duplicate-name', 'a', 'another'],
  ['version: 1\ndefaults:\n\tread: allow', 'tab-indent', '\t', 'use spaces'],
  ['version: 1\nreview: { timeout: 24h }', 'invalid-value', '24h', '23h'],
  ['version: 1\nreview: { timeout: 30 }', 'invalid-value', '30', '30m'],
  ['version: 1\ntrace: { keep: 9d }', 'wrong-layer', 'keep', "user's"],
  ['version: 1\ntrace: { redact: "(" }', 'invalid-pattern', '"("', 'Unterminated'],
  ['version: 1\ntrace: { redact: "(a+)+b" }', 'slow-expression', '"(a+)+b"', 'slow'],
  [Buffer.from('\uFEFFversion: 1', 'utf16le').toString(), 'encoding', '', 'UTF-8'],
])('%j: %s', (text, code, at, advice) => {
  expect(findings(text)).toMatchObject([{ code, at, message: expect.stringContaining(advice) }]);
});

test('a folder that looks like a number keeps its spelling', () => {
  const text = rule('effect: deny, read: [1.10, 007]').replace('version: 1', 'version: 1.0');
  expect(parse(text).spec.rules[0].read).toEqual(['1.10', '007']);
});

test('a rule is checked although another is malformed', () => {
  const text = `${rule('effect: 3, read: a')}  - { name: b, effect: deny, read: ../a }`;
  expect(findings(text).map(({ code }) => code)).toEqual(['invalid-value', 'invalid-pattern']);
});

describe('a file as people save it', () => {
  const clean =
    'version: 1\ndefaults:\n  read: allow\nrules:\n  - name: a\n    effect: ask\n    write: [x, "2024"]\nreview: { timeout: 90m }\n';
  test.each([
    ['a BOM', `\uFEFF${clean}`],
    ['CRLF', clean.replaceAll('\n', '\r\n')],
    ['other letter case', clean.replace('allow', 'Allow').replace('ask', 'ASK').replace('90m', '1.5 H')],
    ['stray spaces and tabs', clean.replaceAll('\n', ' \t\n').replace(': allow', ':\t" allow "')],
    ['a bare number', clean.replace('"2024"', '2024')],
    ['document marks and empty sections', `---\n${clean}sandbox:\n# none\n...\n`],
    ['anchors and a merge', clean.replace('effect: ask', '<<: &base { effect: ask }')],
  ])('with %s', (_, text) => {
    expect(findings(text)).toEqual([]);
    expect(parse(text).spec).toEqual(parse(clean).spec);
  });
});

test.each([
  ['too-large', `# ${'x'.repeat(2 ** 20)}`],
  ['too-large', rule(`effect: deny, read: [${`"${'{a,b}'.repeat(7)}",`.repeat(200)}]`)],
  ['too-deep', `a: ${'['.repeat(100_000)}`],
  ['too-deep', `a: ${'[a, '.repeat(20_000)}`],
  ['too-many-aliases', 'a: &a [*a]'],
  [
    'too-many-aliases',
    `a0: &a0 [x]\n${Array.from({ length: 12 }, (_, n) => `a${n + 1}: &a${n + 1} [${`*a${n},`.repeat(9)}]`).join('\n')}`,
  ],
  ['invalid-pattern', rule(`effect: deny, read: "${'{a,b}'.repeat(60)}"`)],
])('input past a limit is refused: %s', (code, text) => {
  expect(parse(text).yaml.findings).toMatchObject([{ code, severity: 'error' }]);
});

test('no damage to a file makes the validator throw, or reject it without a finding', () => {
  const preset = rule(
    'effect: allow, net: ["https://a.example.com:8/x", 10.0.0.0/8], when: { hours: "1:00-2:00" }',
  );
  const damage = fc.array(
    fc.tuple(fc.nat(preset.length), fc.constantFrom(...'*&!{}[]:,"\\\n -%/?'.split(''))),
  );
  fc.assert(
    fc.property(damage, (edits) => {
      const text = edits.reduce((all, [at, put]) => all.slice(0, at) + put + all.slice(at + 1), preset);
      const { spec, yaml } = parse(text);
      return spec !== null || yaml.findings.some(({ severity }) => severity === 'error');
    }),
    { seed: 1, numRuns: 100 },
  );
});
