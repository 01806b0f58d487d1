import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import fc from 'fast-check';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { TextDocument } from 'vscode-languageserver-textdocument';
import { withQuotes } from '../../../server/support/text';
import { positionOf, textIn, withRules } from '../../support/language/authoring';
import { POLICY_FILE as POLICY } from '../../support/judging';
import { startLanguageServer } from '../../support/language/language-client';
import { projectRoot } from '../../support/machine';
import { createWorld } from '../../support/world';

const BASE = 'team/base.yaml';
const base = 'version: 1\nrules:\n  - name: no-deploys # ours\n    effect: deny\n    run: deploy\n';
const policy = `version: 1
extends: [airlock:recommended, ../team/base.yaml]
disable: [no-deploys, sudo]
rules:
  - name: sources
    effect: allow
    write:
      - src

tests:
  - { write: src/a.ts, expect: allow, rule: sources }
`;
const applied = (text, edits) => TextDocument.applyEdits(TextDocument.create('', '', 0, text), edits);
const codesIn = (text, diagnostics) => diagnostics.map(({ code, range }) => [code, textIn(text, range)]);

let world, server;
beforeAll(async () => {
  world = createWorld({
    [POLICY]: policy,
    [BASE]: base,
    'src/a.ts': '',
    'src/new.ts': '',
    'node_modules/x.ts': '',
  });
  world.git('add', 'src/a.ts');
  world.env.AIRLOCK_LEVEL = 'checked';
  server = await startLanguageServer(world);
});
afterEach(() => world.write({ [POLICY]: policy, [BASE]: base }));
afterAll(() => server.stop().finally(world.dispose));

test('a search that meets its limit is shown as information, and passes a strict lint', async () => {
  const programs = Array.from({ length: 51 }, (_, n) => `tool${n}`);
  const text = withRules(`effect: deny, run: [${programs.join()}], except: [${programs.join(' a,')} a]`);
  world.write({ [POLICY]: text });
  const shown = await server.type(POLICY, text);
  expect(codesIn(text, shown)).toEqual([['search-limit', 'r0']]);
  expect(shown[0].severity).toBe(3);
  expect(await world.airlock(['policy', 'lint', '--strict'])).toMatchObject({
    status: 0,
    stdout: expect.stringContaining(`note: ${shown[0].message.replace(/[“”]/g, '`')} [search-limit]`),
  });
  expect(await world.airlockJson(['policy', 'lint'])).toMatchObject([
    { severity: 'note', code: 'search-limit' },
  ]);
  const { stdout } = await world.airlock(['policy', 'lint', '--sarif']);
  expect(JSON.parse(stdout).runs[0].results).toMatchObject([{ level: 'note', ruleId: 'search-limit' }]);
});

test('the editor and the command line have the same findings', async () => {
  const text = withRules(
    'effect: deny, read: "*.ts"',
    'effect: deny, read: src',
    'effect: allow, write: src/b',
  );
  world.write({ [POLICY]: text });
  const shown = await server.type(POLICY);
  const printed = await world.airlockJson(['policy', 'lint']);
  const essence = ({ code, range, message }) => ({ code, range, message });
  // An editor shows a message as plain text, where backticks would be literal.
  const quoted = (finding) => ({ ...essence(finding), message: withQuotes(finding.message) });
  expect(shown.map(essence)).toEqual(printed.map(quoted));
  expect(shown.map(({ message }) => message).join()).not.toContain('`');
  expect(new Set(shown.map(({ code }) => code))).toEqual(
    new Set(['root-only-pattern', 'beyond-level', 'tracked-hidden-file', 'never-decides']),
  );
});

test('ranges and edits fit a file with a byte order mark and CRLF', async () => {
  const text = '\uFEFFrules: { name: a, effect: alow, run: b }\r\ndefaults: { run: ask }\r\n';
  const diagnostics = await server.type(POLICY, text);
  expect(codesIn(text, diagnostics)).toContainEqual(['invalid-value', 'alow']);
  const fixes = await server.ask('codeAction', POLICY, {
    range: diagnostics[0].range,
    context: { diagnostics },
  });
  const fixed = applied(
    text,
    fixes.flatMap(({ edit }) => edit.changes[server.uriOf(POLICY)]),
  );
  expect(fixed).toBe(`\uFEFFversion: 1\r\n${text.slice(1).replace('alow', 'allow')}`);
  expect(await server.type(POLICY, fixed)).toEqual([]);
  const { range } = await server.ask('hover', POLICY, { position: { line: 0, character: 2 } });
  expect(textIn(fixed, range)).toBe('version');
});

test('an extended file is checked as a part of its layer, unsaved or on disk', async () => {
  expect(await server.type(POLICY, policy)).toEqual([]);
  const personal = `${base}trace: { keep: 9d }\n`;
  expect(codesIn(personal, await server.type(BASE, personal))).toEqual([['wrong-layer', 'keep']]);
  await server.type(BASE, base.replace('no-deploys', 'other'));
  await expect.poll(() => server.diagnostics(POLICY)).toMatchObject([{ code: 'unknown-rule' }]);
  await server.close(BASE);
  await expect.poll(() => server.diagnostics(POLICY)).toEqual([]);

  world.write({ [BASE]: `${base}extends: ../.airlock/policy.yaml\n` });
  await expect.poll(() => server.diagnostics(BASE)).toMatchObject([{ code: 'extends-cycle' }]);
  await server.type(POLICY, 'version: 1\nextends: gone.yaml');
  expect(server.diagnostics(POLICY)).toMatchObject([{ code: 'unreadable-file' }]);
  await expect.poll(() => server.diagnostics(BASE)).toEqual([]);
});

test("the user's policy may hold what a workspace's may not", async () => {
  const user = join(world.airlockHome, 'policy.yaml');
  expect(await server.type(user, 'version: 1\ntrace: { keep: 9d }')).toEqual([]);
  await server.close(user);
});

test('outline, folding, definition, rename and formatting', async () => {
  await server.type(POLICY, policy);
  const symbols = await server.ask('documentSymbol', POLICY);
  expect(
    symbols.flatMap(({ name, children }) => [
      name,
      ...children.map((child) => `${child.name}: ${child.detail}`),
    ]),
  ).toEqual([
    'version',
    'extends',
    'disable',
    'rules',
    'sources: allow write',
    'tests',
    'src/a.ts: allow write',
  ]);
  expect(
    (await server.ask('foldingRange', POLICY)).map(({ startLine, endLine }) => [startLine, endLine]),
  ).toEqual([
    [3, 7],
    [4, 7],
    [6, 7],
    [9, 10],
  ]);

  const at = (needle) => ({ position: positionOf(policy, needle, 1) });
  expect(await server.ask('definition', POLICY, at('../team'))).toMatchObject({ uri: server.uriOf(BASE) });
  for (const name of ['no-deploys', 'sudo']) {
    const { uri, range } = await server.ask('definition', POLICY, at(name));
    expect(textIn(readFileSync(fileURLToPath(uri), 'utf8'), range)).toBe(name);
  }

  const renamed = async (needle, newName) =>
    (await server.ask('rename', POLICY, { ...at(needle), newName })).changes;
  const changes = await renamed('no-deploys', 'no: never');
  expect(applied(base, changes[server.uriOf(BASE)])).toContain("name: 'no: never' # ours");
  expect(applied(policy, changes[server.uriOf(POLICY)])).toContain("['no: never', sudo]");
  expect(applied(policy, (await renamed('sources', 'code'))[server.uriOf(POLICY)])).toBe(
    policy.replaceAll('sources', 'code'),
  );
  await expect(renamed('sources', 'sudo')).rejects.toThrow('another rule');
  await expect(server.ask('prepareRename', POLICY, at('sudo'))).rejects.toThrow('preset');

  const excepting = policy.replace('disable: [no-deploys, sudo]', 'except: { no-deploys: deploy --dry-run }');
  await server.type(POLICY, excepting);
  const position = positionOf(excepting, 'no-deploys', 1);
  const { changes: edits } = await server.ask('rename', POLICY, { position, newName: 'deploys' });
  expect(applied(excepting, edits[server.uriOf(POLICY)])).toBe(excepting.replace('no-deploys', 'deploys'));

  const untidy = `${policy.replace('effect:', 'effect:   ')}\n# end\n`.replaceAll('\n', '\r\n');
  await server.type(POLICY, untidy);
  expect(applied(untidy, await server.ask('formatting', POLICY, { options: {} }))).toBe(
    untidy.replace(':    allow', ': allow'),
  );
});

test("completion and hover know the workspace's files", async () => {
  const text = withRules('effect: allow, write: [src/, "**/*.ts"]');
  await server.type(POLICY, text);
  const { items } = await server.ask('completion', POLICY, { position: positionOf(text, 'src/', 4) });
  expect(items.map(({ label }) => label)).toEqual(['src/a.ts', 'src/new.ts']);
  const { contents } = await server.ask('hover', POLICY, { position: positionOf(text, '**') });
  expect(contents.value).toBe('Matches 2 files now:\n\n- `src/a.ts`\n- `src/new.ts`');
});

test('tests run as the text changes', async () => {
  const results = () => server.heard.tests.get(server.uriOf(POLICY));
  await server.type(POLICY, policy);
  await expect.poll(results).toMatchObject([{ name: 'allow write src/a.ts', passed: true }]);
  expect(await server.type(POLICY, policy.replace('- src', '- lib'))).toMatchObject([
    { code: 'failed-test' },
  ]);
  await expect.poll(results).toMatchObject([{ passed: false, expected: 'allow', effect: 'ask' }]);
  await server.type(POLICY, 'rulez:');
  expect(await server.askOwn('tests', POLICY)).toBe(null);
});

test('a policy that waits for trust says so until it is trusted', async () => {
  await server.type(POLICY, policy);
  expect(await server.lensTitles(POLICY)).toEqual([
    expect.stringContaining('Not trusted yet: it loosens 2 things'),
  ]);
  const { refreshes } = server.heard;
  await world.airlock(['policy', 'trust', '--yes']);
  await expect.poll(() => server.heard.refreshes).toBeGreaterThan(refreshes);
  expect(await server.lensTitles(POLICY)).toEqual([]);
});

test.each([
  ['too-large', `# ${'x'.repeat(2 ** 20)}`],
  ['too-deep', `a: ${'['.repeat(100_000)}`],
  [
    'too-many-aliases',
    `a0: &a0 [x]\n${Array.from({ length: 12 }, (_, n) => `a${n + 1}: &a${n + 1} [${`*a${n},`.repeat(9)}]`).join('\n')}`,
  ],
  ['invalid-pattern', withRules('effect: deny, read: "*a*a*a*a*a*a*a*a*b"')],
])('%s is refused, and every feature still answers', async (code, text) => {
  expect(await server.type(POLICY, text)).toMatchObject([{ code }]);
  await askEverything({ line: 0, character: 3 });
});

function askEverything(position) {
  const range = { start: { line: 0, character: 0 }, end: { line: 999, character: 0 } };
  const features = 'completion hover codeAction codeLens documentSymbol foldingRange formatting'.split(' ');
  return Promise.all([
    Promise.all(features.map((feature) => server.ask(feature, POLICY, { position, range }))),
    server.ask('definition', POLICY, { position }),
  ]);
}

function rangesIn(value) {
  if (typeof value !== 'object' || value === null) return [];
  return 'start' in value && 'end' in value ? [value] : Object.values(value).flatMap(rangesIn);
}

test('random edits cause no failure, and no range outside the document', async () => {
  const examples = ['coding', 'data-analysis', 'operations'].map((name) =>
    readFileSync(join(projectRoot, `policy-schema/examples/${name}.yaml`), 'utf8'),
  );
  const piece = fc.constantFrom(
    '',
    '',
    ...'*&!{}[]:,"\'\\\n\t -#?|>é😀'.split(/(?:)/u),
    '- ',
    ': ',
    '\r\n',
    '&a ',
    '*a',
    '---\n',
    '<<: ',
  );
  const edits = fc.array(fc.tuple(fc.nat(3000), fc.nat(12), piece), { minLength: 1, maxLength: 4 });
  await fc.assert(
    fc.asyncProperty(fc.constantFrom(policy, ...examples), edits, async (original, changes) => {
      let [text, offset] = [original, 0];
      for (const [place, cut, put] of changes) {
        offset = place % (text.length + 1);
        text = (text.slice(0, offset) + put + text.slice(offset + cut)).toWellFormed();
      }
      const document = TextDocument.create('', '', 0, text);
      const [diagnostics, [answers]] = await Promise.all([
        server.type(POLICY, text),
        askEverything(document.positionAt(offset)),
      ]);
      for (const { start, end } of rangesIn([answers, diagnostics])) {
        expect([start, end].map((at) => document.positionAt(document.offsetAt(at)))).toEqual([start, end]);
        expect(document.offsetAt(start)).toBeLessThanOrEqual(document.offsetAt(end));
      }
    }),
    { seed: 5, numRuns: 50 },
  );
});
