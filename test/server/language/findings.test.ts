import { describe, expect, test } from 'vitest';
import { Diagnostics } from '../../../server/language/diagnostics';
import { applyEdits } from '../../../server/language/editing/edits';
import { examine } from '../../../server/language/findings';
import { toSarif } from '../../../server/language/sarif';
import { ignoreFix } from '../../../server/policy/lints/ignore-comments';
import { imaginedPage, textIn, withRules } from '../../support/language/authoring';

const findingsOf = async (text, facts?) => (await examine(imaginedPage(text, facts).candidate)).findings;
const marked = async (text, facts?) =>
  (await findingsOf(text, facts)).map(({ code, range }) => [code, textIn(text, range)]);
const preset = (text) => `extends: airlock:recommended\n${text}`;
const token = ['ghp', 'k9Zt3QwLm7Rv2XbN8cYd4FgH6jKs1PaE5uTo'].join('_');

test.each([
  [withRules('effect: deny, write: src', 'effect: allow, write: "src/{a,b}/*.ts"'), 'never-decides', 'r1'],
  [withRules('effect: ask, write: "**/*.ts"', 'effect: allow, write: src/a.ts'), 'never-decides', 'r1'],
  [withRules('effect: deny, read: a', 'effect: ask, delete: a/b'), 'never-decides', 'r1'],
  [withRules('effect: deny, run: git push', 'effect: allow, run: git push origin'), 'never-decides', 'r1'],
  [
    withRules('effect: deny, net: "*.example.com"', 'effect: allow, net: "https://a.example.com/v1"'),
    'never-decides',
    'r1',
  ],
  [withRules('effect: deny, tool: "a/*"', 'effect: ask, tool: "a/get_*"'), 'never-decides', 'r1'],
  [withRules('effect: allow, run: airlock review'), 'never-decides', 'r0'],
  [withRules('effect: deny, write: a, except: a'), 'never-decides', 'r0'],
  [preset(withRules('effect: allow, read: .env.test')), 'never-decides', 'r0'],
  [withRules('effect: allow, write: src, except: [src/a, generated]'), 'idle-exception', 'generated'],
  [withRules('effect: allow, write: src, except: "*.md"'), 'idle-exception', '"*.md"'],
  [withRules('effect: allow, run: git log, except: git push'), 'idle-exception', 'git push'],
  [withRules('effect: deny, net: "*.example.com", except: example.com'), 'idle-exception', 'example.com'],
  [`defaults: { net: deny }\n${withRules('effect: ask, net: example.com')}`, 'ask-loosens-default', 'ask'],
  [`defaults: { read: allow }\n${withRules('effect: ask, delete: a')}`, 'ask-loosens-default', 'ask'],
  [
    `defaults: { read: allow }\n${withRules('effect: allow, write: a', 'effect: ask, write: [a/b, c]')}`,
    'ask-loosens-default',
    'ask',
  ],
  [withRules('effect: allow, read: [a, "~"]'), 'wide-allow', '"~"'],
  [withRules('effect: allow, write: "/imagined/*"'), 'wide-allow', '"/imagined/*"'],
  [withRules('effect: allow, net: "*"'), 'wide-allow', '"*"'],
  [withRules('effect: allow, run: "*"'), 'wide-allow', '"*"'],
  [withRules('effect: allow, tool: "*/*"'), 'wide-allow', '"*/*"'],
  [withRules('effect: allow, run: python3 deploy.py, host: true'), 'wide-allow', 'python3 deploy.py'],
  [withRules(`effect: allow, run: "gh auth ${token}"`), 'literal-secret', token],
  [
    withRules('effect: allow, run: "psql postgres://app:hunter2hunter2@db.test"'),
    'literal-secret',
    'hunter2hunter2',
  ],
  ['version: 1\ntests: { read: a, expect: allow }', 'failed-test', 'allow'],
  ['version: 1\ntests: { read: a, expect: deny, rule: other }', 'failed-test', 'other'],
  ["version: 1\na: {}'b\n\nc'\nd: *e\n", 'needs-quotes', '*e'],
  ['version: 1\ntests: { expect: deny }', 'no-target', 'expect'],
  ['version: 1\nconstructor:\n', 'unknown-key', 'constructor'],
  [withRules('effect: allow, net: 0.0.0.0/0'), 'wide-allow', '0.0.0.0/0'],
  [withRules('effect: deny, net: a.test', 'effect: ask, net: a.test'), 'never-decides', 'r1'],
  [withRules('effect: deny, read: "**/a"', 'effect: ask, read: "**/a/b"'), 'never-decides', 'r1'],
  ['version: 1\ntests: { read: a, run: b, expect: deny }', 'mixed-targets', 'run'],
  ['version: 1\nrules:\n  - effect: deny\n    read: a\n', 'missing-key', 'effect: deny'],
])('%j: %s', async (text, code, at) => {
  expect(await marked(text)).toEqual([[code, at]]);
});

test.each([
  withRules('effect: deny, write: src, except: "**/*.md"', 'effect: allow, write: src/docs'),
  withRules('effect: deny, write: src, when: { agents: codex }', 'effect: allow, write: src/a'),
  withRules('effect: deny, write: "src/?"', 'effect: allow, write: "src/*"'),
  withRules('effect: deny, write: "src/*/a"', 'effect: allow, write: "src/**/a"'),
  withRules('effect: deny, write: a', 'effect: allow, write: [a, b]'),
  withRules('effect: deny, write: a', 'effect: allow, read: a'),
  withRules('effect: deny, run: git push --force', 'effect: allow, run: git push'),
  withRules('effect: ask, run: docker', 'effect: allow, run: docker ps, host: true'),
  withRules('effect: deny, net: "https://example.com/admin"', 'effect: allow, net: example.com'),
  withRules('effect: allow, write: src, except: ["**/*.md", "/imagined/work/src/a", "s*/b"]'),
  withRules('effect: allow, run: git, except: git push --force'),
  withRules('effect: allow, read: "~/notes"', 'effect: allow, run: python3', 'effect: ask, net: a.test'),
  withRules('effect: deny, run: "deploy --token *", reason: "Never paste a password: production"'),
  preset(withRules('effect: allow, read: "**/.env.*"')),
  withRules('effect: allow, net: "https://a.test/items/0"'),
  withRules('effect: deny, net: ["a.test:80", "a.test:443"]', 'effect: ask, net: a.test'),
  withRules('effect: deny, net: "https://a.test/*/x"', 'effect: allow, net: "https://a.test/**/x"'),
  withRules('effect: deny, read: .', 'effect: ask, read: "**/a"'),
  withRules('effect: ask, run: a', 'effect: allow, run: a, host: false, live: true'),
  `defaults: { read: allow }\n${withRules('effect: allow, write: src', 'effect: ask, write: src/db')}`,
  withRules('effect: deny, write: [.github, vault, .envoy]', "effect: allow, write: 'a/\\{id\\}/\\*.ts'"),
])('nothing is wrong with %j', async (text) => {
  expect(await marked(text)).toEqual([]);
});

test('a hidden file that git tracks is reported at its rule, or where its preset comes in', async () => {
  const text = preset(withRules('effect: deny, read: vault'));
  const findings = await findingsOf(text, { tracked: ['.env.example', 'a/.env', 'vault/a', 'vault/b'] });
  expect(findings.map(({ range, message }) => [textIn(text, range), message])).toEqual([
    ['extends', expect.stringContaining('`a/.env`, which git tracks')],
    ['read', expect.stringContaining('`vault/a` and 1 more file')],
  ]);
});

test.each([
  ['staged', []],
  ['confined', ['staged', 'write']],
  ['checked', ['staged', 'read', 'write', 'delete']],
])('what level %s cannot enforce', async (level, places) => {
  const rules = withRules(
    'effect: deny, read: a',
    'effect: ask, write: b',
    'effect: deny, delete: c',
    'effect: deny, run: d',
  );
  expect(await marked(`sandbox: { require: staged }\n${rules}`, { level })).toEqual(
    places.map((at) => ['beyond-level', at]),
  );
});

test("an extended file's tests hold for the policy that extends it", async () => {
  const base = `${withRules('effect: deny, run: deploy')}tests: { run: deploy, expect: deny }`;
  const facts = { files: { 'base.yaml': base } };
  const text = 'version: 1\nextends: base.yaml\ndefaults: { run: allow }\n';
  expect(await findingsOf(text, facts)).toEqual([]);
  expect(await findingsOf(`${text}disable: r0`, facts)).toMatchObject([
    { code: 'failed-test', file: expect.stringContaining('base.yaml') },
  ]);
});

describe('a quick fix leaves no finding', () => {
  const block = (...lines) =>
    `version: 1\nrules:\n  - name: a\n${lines.map((line) => `    ${line}\n`).join('')}`;
  test.each([
    ['rules: []\n', 'version: 1\nrules: []'],
    ['version: "1"', 'version: 1'],
    ['version: 1\nrulez: []', 'rules: []'],
    ['version: 1\ndefaults:\n\tread: allow\n\trun: ask', '\n  read: allow\n  run: ask'],
    ['version: 1\nextends: airlock:recomended', 'extends: airlock:recommended'],
    [preset('version: 1\ndisable: env-file'), 'disable: env-files'],
    [block('effect: alow', 'read: a'), 'effect: allow'],
    [block('effect: deny', 'read: **/*.{pem,key} # keys'), "read: '**/*.{pem,key}' # keys"],
    [block('effect: allow', 'read: [*.md, b]'), "['*.md', b]"],
    [block('effect: deny', 'read: src\\gen'), 'read: src/gen'],
    [block('effect: deny', 'read: "*.pem"'), "'**/*.pem'"],
    [block('effect: deny', 'read: .env'), "'**/.env'"],
    [block('effect: deny', 'read: a?.pem'), "'**/a?.pem'"],
    [block('effect: deny', 'read: config\\*.json'), 'read: config/*.json'],
    [block('effect: ask', 'read: secrets\\*'), 'read: secrets/*'],
    [block('effect: ask', 'read: web\\.env'), 'read: web/.env'],
    ...['disallow', 'unallow', 'no-allow', 'Block', 'forbid', 'reject'].map((word) => [
      block(`effect: ${word}`, 'read: a'),
      'effect: deny',
    ]),
    [withRules('effect: allow, write: src', 'effect: ask, write: src'), 'effect: allow, read: src'],
    [withRules('effect: allow, write: src', 'effect: deny, read: src'), 'rules:\n  - { name: r1'],
    [block('effect: deny', 'read: a, b'), 'read: [a, b]'],
    [block('effect: deny', 'read: $HOME/a'), 'read: ~/a'],
    [block('effect: deny', 'run: git push:*'), 'run: git push\n'],
    [block('effect: deny', 'net: example.com/a'), "'https://example.com/a'"],
    [block('effect: deny', 'tool: mcp__db__drop'), 'tool: db/drop'],
    [block('effect: deny', 'read: a', 'except: [b, a/c]'), 'except: [a/c]'],
    [block('effect: deny', 'read: a', 'except: [a/c, b]'), 'except: [a/c]'],
    [
      block('effect: deny', 'read: a', 'except:', '  - b # no', '  - a/c # yes'),
      'except:\n      - a/c # yes',
    ],
    [
      `${block('effect: allow', 'run: b c')}  # kept\n  - { name: b, effect: deny, run: b }`,
      'rules:\n  # kept\n',
    ],
    [`${block('effect: ask', 'run: b')}  - { name: a, effect: ask, run: c }`, 'name: a-2'],
    [`defaults: { run: deny }\n${block('effect: ask', 'run: b')}`, 'effect: deny'],
    ['version: 1\ntests: { read: a, expect: allow }', 'expect: deny'],
    [block('effect: deny', 'read: >-', '  *.pem', 'reason: b'), "read: '**/*.pem'\n    reason: b"],
    [
      `${withRules('effect: deny, run: b')}  -\n    # an old-style rule\n    { name: a, effect: ask, run: b }\n`,
      'name: r0',
    ],
    [
      `${block('effect: ask', 'run: b')}  - { name: a, effect: ask, run: c }\n  - { name: a-2, effect: ask, run: d }`,
      'name: a-2-2',
    ],
  ])('%j', async (text, result) => {
    const [{ fix }] = await findingsOf(text);
    const fixed = applyEdits(text, fix.edits);
    expect(fixed).toContain(result);
    expect(await findingsOf(fixed)).toEqual([]);
  });
});

test.each([
  [withRules('effect: alow, read: a'), false],
  [withRules('effect: allow, run: a, hots: true'), false],
  [withRules('effect: allow, net: "https://example.com/a?b=c"'), false],
  [withRules('effect: allow, run: "git push:*"'), false],
  [preset('version: 1\ndisable: env-file'), false],
  [withRules('effect: deny, run: "git push:*"'), true],
  [withRules('effect: disallow, read: a'), true],
])('whether the fix for %j is preferred: %s', async (text, isPreferred) => {
  const lines = { start: { line: 0 }, end: { line: 9 } };
  const [action] = await new Diagnostics().quickFixes(imaginedPage(text), lines);
  expect(action).toMatchObject({ title: expect.stringContaining('Change to'), isPreferred });
});

test.each([
  ['unknown-key', withRules('effect: deny, read: a, raed: b')],
  [
    'ask-loosens-default',
    `defaults: { run: deny }\n${withRules('effect: ask, run: a, host: false, live: true')}`,
  ],
  [
    'idle-exception',
    withRules(
      'effect: allow, write: a, except: &shared [b/x, a/x]',
      'effect: allow, write: b, except: *shared',
    ),
  ],
])('%s has no fix that would break the file or change another rule', async (code, text) => {
  const [finding] = await findingsOf(text);
  expect([finding.code, finding.fix]).toEqual([code, undefined]);
});

test('only a near miss is taken for `allow`', async () => {
  expect((await findingsOf(withRules('effect: xxallow, read: a')))[0].fix).toBeUndefined();
});

test('a comment accepts a warning, and never an error', async () => {
  let text = withRules(
    'effect: allow, net: "*", except: "localhost:1"',
    'effect: allow, read: [a, "~"], except: /x',
  );
  const codes = [];
  for (let finding; ([finding] = await findingsOf(text)), finding; codes.push(finding.code)) {
    text = applyEdits(text, ignoreFix(imaginedPage(text).yaml, finding).edits);
  }
  expect(codes).toEqual(['wide-allow', 'idle-exception', 'wide-allow']);
  expect(text).toContain('  # airlock-ignore: wide-allow, idle-exception\n');
  expect(await marked('version: 1\nrulez: [] # airlock-ignore: unknown-key')).toEqual([
    ['unknown-key', 'rulez'],
  ]);
});

describe('a search that meets its limit', () => {
  const examined = (text) => examine(imaginedPage(text).candidate);
  const names = (prefix, length) => Array.from({ length }, (_, n) => `${prefix}${n}`).join(', ');
  const paired = (exceptions) =>
    `effect: deny, run: [${names('a', 50)}], except: [${names('b', exceptions)}]`;
  // Each of these is inside what the first allows, and matches all the others.
  const overlapping = [
    'effect: allow, run: c',
    ...Array(500).fill('effect: ask, run: c d, when: { agents: e }'),
  ];
  const closed = 'defaults: { run: deny }\n';

  test('says nothing up to the last pair', async () => {
    const { findings, notes } = await examined(withRules(paired(50)));
    expect([findings.length, notes]).toEqual([50, []]);
  });

  test('names the first rule with too many pairs, and counts the others', async () => {
    const text = withRules('effect: deny, run: z', paired(51), paired(52));
    const { findings, notes } = await examined(text);
    expect(findings).toEqual([]);
    expect(notes.map(({ code, range, message }) => [code, textIn(text, range), message])).toEqual([
      [
        'search-limit',
        'r1',
        'the search for `idle-exception` left out rule `r1` (.airlock/policy.yaml:4) and 1 more, past its limit of 2,500 pairs of a target and an exception in one rule',
      ],
    ]);
  });

  test('names the rule where the steps ran out, and guesses no warning after it', async () => {
    const text = closed + withRules(...overlapping);
    const { findings, notes } = await examined(text);
    expect(findings).toEqual([]);
    expect(notes).toHaveLength(1);
    const name = textIn(text, notes[0].range);
    expect(name).toMatch(/^r[1-4]\d\d$/);
    expect(notes[0].message).toMatch(new RegExp(`stopped at rule \`${name}\` .* 200,000 steps$`));
  });

  test('gives one note for both limits, which a comment accepts', async () => {
    const text = withRules(paired(51), ...overlapping);
    expect((await examined(text)).notes).toMatchObject([
      { message: expect.stringMatching(/200,000 steps; .*`r0`.* 2,500 pairs/) },
    ]);
    const accepted = text.replace('rules:\n', '$&  # airlock-ignore: search-limit\n');
    expect((await examined(accepted)).notes).toEqual([]);
  });
});

test('a half-typed rule is told what it lacks, and `rules` is not blamed', async () => {
  expect(await findingsOf('version: 1\nrules:\n  - nam\n')).toMatchObject([
    { code: 'wrong-type', message: expect.stringMatching(/^a rule needs keys/) },
  ]);
});

test('SARIF doubles the braces of a message and of a fix', async () => {
  const findings = await findingsOf(withRules('effect: deny, read: "*.{a,b}"'));
  const [{ message, fixes }] = toSarif(findings, '/imagined/work').runs[0].results;
  expect(message.text).toContain('*.{{a,b}}');
  expect(fixes[0].description.text).toContain('**/*.{{a,b}}');
  expect(fixes[0].artifactChanges[0].replacements[0].insertedContent.text).toContain('**/*.{a,b}');
});
