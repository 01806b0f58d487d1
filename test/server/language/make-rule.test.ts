import fc from 'fast-check';
import { expect, test } from 'vitest';
import { examine } from '../../../server/language/findings';
import { editFor } from '../../../server/language/new-rules/make-rule';
import { judgeFor } from '../../../server/language/policy-tests';
import { ownRequests } from '../../../server/language/requests';
import { generalise, isScratch } from '../../../server/language/new-rules/suggested-paths';
import { imaginedPage } from '../../support/language/authoring';

const policy = `version: 1
extends: [airlock:recommended]
rules:
  # Final.
  - name: final
    effect: deny
    write: [db, LICENSE]
  - { name: careful, effect: ask, write: scripts }
  - { name: no-admin, effect: deny, net: 'https://api.test/admin' }
  - { name: marks, read: hr, label: pii }
  - { name: quiet, effect: deny, run: curl, when: { labels: pii, agents: codex } }
`;
const edit = (effect, subject) => editFor(imaginedPage(policy).candidate, effect, subject);
function effectIn(text, request) {
  const { candidate } = imaginedPage(text);
  return judgeFor(
    candidate,
    candidate.inPlace(),
  )({ agent: 'codex', labels: ['pii'] }).access({ cwd: '.', ...request }).effect;
}
const net = (method, target, more?) => ({ action: 'net', method, target, ...more });
const write = (target) => ({ action: 'write', target });

test.each([
  [
    'allow',
    net('POST', 'https://api.test/v1/orders?id=1'),
    [net('DELETE', 'https://api.test/v1/orders'), net('POST', 'https://api.test/v1/users')],
    0,
  ],
  [
    'deny',
    net('POST', 'http://a.test:8080/a*b'),
    [net('GET', 'http://a.test:8080/a*b'), net('POST', 'http://a.test:8080/axb')],
    0,
  ],
  [
    'allow',
    net('GET', 'https://wiki.test/a', { address: '10.0.0.7' }),
    [net('GET', 'https://wiki.test/b', { address: '10.0.0.7' })],
    0,
  ],
  ['allow', net('GET', 'https://api.test/admin/health'), [net('GET', 'https://api.test/admin/users')], 1],
  ['allow', write('db/seed.sql'), [write('db/001.sql')], 1],
  ['ask', write('db/seed.sql'), [write('db/001.sql')], 1],
  ['allow', write('LICENSE'), [write('db/001.sql')], 1],
  ['allow', write('scripts/dev.sh'), [write('scripts/deploy.sh')], 1],
  ['allow', write('node_modules/a/index.js'), [write('node_modules/b/index.js')], 0],
  ['allow', { action: 'read', target: '.env.test' }, [{ action: 'read', target: '.env' }], 1],
  ['allow', { action: 'run', target: 'cat .env.test' }, [{ action: 'run', target: 'cat .env' }], 1],
  ['allow', { action: 'run', target: 'twine upload' }, [{ action: 'run', target: 'cargo publish' }], 1],
  ['ask', { action: 'run', target: 'curl a.test', agent: 'codex', rule: 'quiet' }, [], 1],
])(
  '%s for %j decides it, and leaves its neighbours alone',
  async (effect, subject, neighbours, exceptions) => {
    const { text, reasons } = edit(effect, subject);
    expect([effectIn(policy, subject) === effect, effectIn(text, subject)]).toEqual([false, effect]);
    expect(neighbours.map((one) => effectIn(text, one))).toEqual(
      neighbours.map((one) => effectIn(policy, one)),
    );
    expect(reasons).toHaveLength(exceptions);
    expect(text).toContain('# Final.');
    expect((await examine(imaginedPage(text).candidate)).findings).toEqual([]);
  },
);

test('a grant that lifted an `ask` rule becomes an exception to that rule', () => {
  const { text } = edit('allow', { action: 'write', pattern: 'scripts/*.md' });
  expect(['scripts/a.md', 'scripts/a.sh'].map((path) => effectIn(text, write(path)))).toEqual([
    'allow',
    'ask',
  ]);
});

test('a name that the trace has redacted becomes a wildcard', () => {
  expect(edit('allow', net('POST', 'https://hooks.test/T1/[redacted]')).text).toContain(
    'https://hooks.test/T1/*',
  );
});

test.each([
  ['deny', write('db/a.sql'), 'rule `final` (.airlock/policy.yaml:5) denies this already'],
  ['allow', { action: 'run', target: 'gh pr create' }, 'would lose what else it says'],
  ['allow', write('.airlock/policy.yaml'), 'built-in rule'],
  ['allow', net('GET', 'http://metadata.goog/a'), 'rule `built-in:metadata-addresses` denies it'],
])('%s for %j is refused, since it would decide nothing', (effect, subject, why) => {
  expect(() => edit(effect, subject)).toThrow(why);
});

test.each([
  ['src/a src/b src/c README', '', 'src README'],
  ['src/a src/b', '', 'src/a src/b'],
  ['a b c', '', 'a b c'],
  ['src/ui/a src/ui/b src/ui/c src/x', '', 'src/ui src/x'],
  ['src/ui/a src/ui/b src/ui/c src/db/a src/db/b src/db/c', '', 'src'],
  ['src/ui/a src/ui/b src/ui/c src/db/a src/db/b src/db/c', 'src/db/d', 'src/ui src/db/a src/db/b src/db/c'],
])('approvals of %s, with %j denied, become %s', (approved, denied, patterns) => {
  const general = generalise(approved.split(' '), denied ? [denied] : []);
  expect([...new Set(general.values())]).toEqual(patterns.split(' '));
});

test('a suggestion covers each approved file, and none that was denied', () => {
  const path = fc
    .array(fc.constantFrom('a', 'b'), { maxLength: 3 })
    .chain((folders) => fc.nat(4).map((n) => [...folders, `f${n}`].join('/')));
  const holds = (paths, deniedCount) => {
    const [denied, approved] = [paths.slice(0, deniedCount), paths.slice(deniedCount)];
    const patterns = [...generalise(approved, denied).values()];
    const isCovered = (file) => patterns.some((pattern) => `${file}/`.startsWith(`${pattern}/`));
    expect([approved.every(isCovered), denied.some(isCovered)]).toEqual([true, false]);
  };
  fc.assert(fc.property(fc.uniqueArray(path, { maxLength: 30, size: 'max' }), fc.nat(2), holds), {
    seed: 18,
  });
});

test('scratch files are told from sources', () => {
  const paths = [
    'tmp/a.ts',
    'src/tmp_1.py',
    'debug.log',
    'a.ts.bak',
    'scratch.js',
    'repro_bug.py',
    'test_tmp.py',
    'out.txt',
    'src/template.ts',
    'src/debug.ts',
    'attempt.py',
  ];
  expect(paths.filter((path) => !isScratch(path))).toEqual(['src/template.ts', 'src/debug.ts', 'attempt.py']);
});

test('the editor is refused a rule that would allow a PowerShell command, since none can', () => {
  const page = imaginedPage(policy);
  const requests = ownRequests({ freshPage: () => page, textOf: () => policy }, null);
  const make = (effect, shell) =>
    requests['airlock/makeRule']({ uri: 'policy', effect, action: 'run', target: 'npm test', shell });
  expect(make('allow', undefined).after).toContain('npm test');
  expect(make('deny', 'powershell').after).toContain('npm test');
  expect(() => make('allow', 'powershell')).toThrow('Airlock cannot tell all that a PowerShell command does');
});
