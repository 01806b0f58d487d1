import fc from 'fast-check';
import { expect, test } from 'vitest';
import { AGENT_TOOLS } from '../../../policy-schema/agent-settings';
import { agents } from '../../../server/agents';
import { applyEdits } from '../../../server/language/editing/edits';
import { examine } from '../../../server/language/findings';
import { imaginedPage, USER_ENTRY, withRules } from '../../support/language/authoring';

const present = `
  db/migrations/001.sql Secrets/a.txt config/app.json config/prod/vault/a.txt .github/workflows/ci.yaml src/a.ts
  src/.env tests/a.ts packages/a/fixtures/x packages/b/fixtures/x certs/dev.pem certs/README.md infra/a.tf
  deploy/keys/a.key deploy/run.sh .venv/a docs/v1/a.md`
  .trim()
  .split(/\s+/);
const servers = { tracker: { issue_delete: ['issue_id'], search_issues: ['text'], 'add-comment': null } };
const findingsOf = async (text, more?) =>
  (await examine(imaginedPage(text, { present, servers, ...more }).candidate)).findings;
const policyOf = (...rules) => `extends: airlock:recommended\n${withRules(...rules)}`;

test.each([
  ['deny, write: migrations', 'misplaced-path', 'write: db/migrations'],
  ['deny, write: migrations/*.sql', 'misplaced-path', 'db/migrations/*.sql'],
  ['ask, write: migrations/002.sql', 'misplaced-path', 'db/migrations/002.sql'],
  ['deny, write: fixtures/', 'misplaced-path', '**/fixtures'],
  ['deny, read: app.json', 'misplaced-path', 'config/app.json'],
  ['deny, read: config/vault', 'misplaced-path', 'config/prod/vault'],
  ['deny, read: secrets', 'misplaced-path', 'read: Secrets'],
  ['deny, write: db/migratoins', 'misplaced-path', 'db/migrations'],
  ['deny, write: db/migration', 'misplaced-path', 'db/migrations'],
  ['deny, write: "**/migratons"', 'misplaced-path', '**/migrations'],
  ['deny, write: github/workflows', 'misplaced-path', '.github/workflows'],
  ['deny, write: .github/workflows/ci.yml', 'misplaced-path', 'ci.yaml'],
  ['deny, write: .github/workflows/*.yml', 'misplaced-path', '*.{yml,yaml}'],
  ['deny, write: /infra', 'misplaced-path', 'write: infra'],
  ['deny, write: work/infra', 'misplaced-path', 'write: infra'],
  ['deny, write: db/*.sql', 'misplaced-path', 'db/**/*.sql'],
  ['ask, write: "*.tf"', 'misplaced-path', '**/*.tf'],
  ['deny, write: infra db', 'misplaced-path', '{infra,db}'],
  ['allow, write: test', 'misplaced-path', 'write: tests'],
  ['allow, write: db, except: db/migration', 'misplaced-path', 'except: db/migrations'],
  ['deny, write: "*.tf"', 'root-only-pattern', '**/*.tf'],
  ['deny, write: "infra,db"', 'missing-brackets', '[infra, db]'],
  ["deny, read: '.*\\.sql$'", 'other-syntax', '**/*.sql'],
  ["deny, read: 'src/*.[ch]'", 'other-syntax', 'src/*.{c,h}'],
  ["deny, read: '[Vv]ault'", 'other-syntax', '{V,v}ault'],
  ["deny, read: 'src/(a|b)'", 'other-syntax', 'src/{a,b}'],
  ["deny, read: 'db/**.sql'", 'other-syntax', 'db/**/*.sql'],
  ["deny, read: 'Read(./infra)'", 'other-syntax', './infra'],
  ["deny, run: 'Bash(git tag:*)'", 'other-syntax', 'run: git tag'],
  ['deny, run: CI=1 make release', 'other-syntax', 'run: make release'],
  ["deny, tool: 'db/drop_.*'", 'other-syntax', 'db/drop_*'],
  ['deny, read: “infra”', 'stray-character', 'read: infra'],
  ['deny, read: infra\u200b', 'stray-character', 'read: infra }'],
  ['deny, run: git tag –force', 'stray-character', 'git tag --force'],
  ["deny, run: 'git {tag,reset}'", 'literal-braces', '[git tag, git reset]'],
  ["deny, tool: [a/b, 'db/{drop,wipe}']", 'literal-braces', '[a/b, db/drop, db/wipe]'],
  ["deny, net: '{a,b}.example.com'", 'literal-braces', '[a.example.com, b.example.com]'],
  ['deny, run: git psuh --force', 'misspelt-command', 'git push --force'],
  ['deny, run: terrafrom destory', 'misspelt-command', 'terraform destroy'],
  ['deny, run: git push --froce', 'misspelt-command', 'git push --force'],
  ['deny, write: db/migrations/*.SQL', 'misplaced-path', 'db/migrations/*.sql'],
  ['deny, write: config/*.jsno', 'misplaced-path', 'config/*.json'],
  ['deny, run: Docker', 'misspelt-command', 'run: docker'],
  ['deny, net: a.test, methods: [GET, PSOT]', 'unknown-method', '[GET, POST]'],
  ['deny, net: a.test, methods: DELET', 'unknown-method', 'DELETE'],
  ['deny, run: make, when: { agents: claude }', 'unknown-agent', 'claude-code'],
  ['deny, run: make, when: { agents: Codex/explore }', 'unknown-agent', 'codex/explore'],
  ['deny, run: make, when: { agents: gemini-cli }', 'unknown-agent', 'agents: gemini }'],
  ['allow, net: wiki.corp.internal', 'needs-private', 'private: true'],
  ['deny, tool: claude-code/WebFetch', 'not-a-tool', "net: '*'"],
  ['deny, tool: tracker/delete_*', 'unknown-tool', 'tracker/*delete*'],
  ['deny, tool: tracker/delete_issue', 'unknown-tool', 'tracker/issue_delete'],
  ['deny, tool: tracker/add_comment', 'unknown-tool', 'tracker/add-comment'],
  ['allow, tool: tracker/search', 'unknown-tool', 'tracker/search*'],
  ['allow, tool: [tracker/export, a/b]', 'unknown-tool', '[a/b]'],
  ['deny, tool: Tracker/*', 'unknown-tool', 'tracker/*'],
  ['deny, tool: claude/WebSearch', 'unknown-tool', 'claude-code/WebSearch'],
  ['deny, tool: tracker/issue_delete, args: { id: "*" }', 'unknown-tool', 'issue_id'],
  ['allow, write: certs', 'overruled-allow', 'private-keys: [certs]'],
  ['allow, read: deploy', 'overruled-allow', 'private-keys: [deploy/keys/a.key]'],
  ['allow, read: [docs, ~/.aws]', 'overruled-allow', 'credential-stores'],
  ['allow, read: ~/.aws/**', 'never-decides', 'credential-stores'],
  ['allow, run: npm publish', 'never-decides', 'publishing: [npm publish]'],
  ['deny, write: infra/prod, except: infra', 'never-decides', 'rules:\n'],
  ['deny, run: git tag -d, except: git tag', 'never-decides', 'rules:\n'],
])('%s gets %s, and its fix leaves nothing to find', async (rule, code, fixed) => {
  const text = policyOf(`effect: ${rule}`);
  const findings = await findingsOf(text);
  expect(findings.map((finding) => finding.code)).toEqual([code]);
  const after = applyEdits(text, findings[0].fix.edits);
  expect(after).toContain(fixed);
  expect(await findingsOf(after)).toEqual([]);
});

test.each([
  'deny, read: [vault.json, private, "**/*.secret", docs/v2, db/migrations/002.sql, src/a.js, "**/.env"]',
  'deny, write: [dist, node_modules/x, .venv/lib/x, src/new/*.ts, /etc, ~/migrations, "app/[id]/(shop)"]',
  'deny, write: [migrations, db/migrations]',
  'deny, write: [test, tests]',
  'deny, write: [src/*.tsx, src/*.js, config/*.jsonc]',
  'deny, run: [git ls-files --deleted, git push --tags, other --froce]',
  'allow, write: [src, deploy, app.json, "*.tf"]',
  'allow, read: [docs, "**"]',
  'deny, run: [git lfs, git pul*, docker images, mvnw, helmfile, yarn stat, "find -exec {} +", "cat a.*", "cut -f1,2"]',
  'deny, net: ["https://a.test/{a,b}", wiki.internal], methods: [post, PROPFIND]',
  'deny, run: make, when: { agents: [my-bot, "claude*", codex/explore] }',
  'deny, tool: [tracker/*, "*/delete", other/x, claude-code/WebSearch]',
  'deny, tool: tracker/add-comment, args: { body: "*" }',
])('%s is no mistake', async (rule) => {
  expect(await findingsOf(policyOf(`effect: ${rule}`))).toEqual([]);
});

test('a label that no rule gives is a mistake', async () => {
  const text = withRules(
    'read: hr, label: personal-data',
    'effect: deny, run: curl, when: { labels: personal_data }',
  );
  const [finding, ...more] = await findingsOf(text);
  expect([finding.code, more]).toEqual(['unknown-label', []]);
  expect(await findingsOf(applyEdits(text, finding.fix.edits))).toEqual([]);
});

test('only a fix that cannot give agents more is marked as safe', async () => {
  const findings = await findingsOf(
    withRules('effect: deny, write: migrations', 'effect: allow, write: test'),
  );
  expect(findings.map(({ fix }) => fix.widens)).toEqual([undefined, true]);
});

test("the user's policy, which holds in every workspace, is not compared with the files of one", async () => {
  expect(await findingsOf(withRules('effect: deny, write: migrations'), { entry: USER_ENTRY })).toEqual([]);
});

test('a path that exists is never called misplaced, and the fix for one that is names what exists', async () => {
  const name = fc.constantFrom('src', 'Src', 'test', 'tests', 'models', 'modles', 'a b', 'é');
  const path = fc.array(name, { minLength: 1, maxLength: 3 }).map((names) => names.join('/'));
  let found = 0;
  const holds = async (folders, target) => {
    const files = folders.map((folder) => `${folder}/file`);
    const text = withRules(`effect: deny, write: ${target}`);
    const findings = await findingsOf(text, { present: files });
    expect(findings.length > 0 && files.some((file) => file.startsWith(`${target}/`))).toBe(false);
    for (const { message } of findings) {
      const [, shown] = /which has `([^`]+)`/.exec(message);
      expect(files.some((file) => `${file}/`.startsWith(`${shown}/`))).toBe(true);
      found++;
    }
  };
  await fc.assert(fc.asyncProperty(fc.array(path, { maxLength: 5 }), path, holds), {
    seed: 18,
    numRuns: 100,
  });
  expect(found).toBeGreaterThan(10);
});

test("the table of agents' tools names each agent, and only tools that its adapter handles", async () => {
  expect(Object.keys(AGENT_TOOLS)).toEqual(agents.map(({ name }) => name));
  for (const [agent, byAction] of Object.entries(AGENT_TOOLS)) {
    const { tools } = await import(`../../../server/agents/${agent}/tools.ts`);
    expect(Object.keys(tools)).toEqual(expect.arrayContaining(Object.values(byAction).join(' ').split(' ')));
  }
});
