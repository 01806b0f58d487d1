import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { callTool, callWrite, govern } from '../../support/hooks';
import { needs, requires } from '../../support/machine';
import { useReviewer } from '../../support/reviewer';
import { createWorld } from '../../support/world';

const USER_POLICY = 'version: 1\nrules:\n  - { name: careful-git, effect: ask, run: git }\n';
const SOURCES = Array.from({ length: 12 }, (_, index) => `src/${index}.js`);

// One world serves all. Each test has a conversation of its own, and leaves no review waiting.
describe('what wears a reviewer out', () => {
  if (!requires(needs.bubblewrap(), needs.offline(), needs.program('curl'))) return;
  let world;
  beforeAll(async () => {
    world = createWorld(Object.fromEntries(SOURCES.map((path) => [path, 'oldName\n'])));
    world.write({ [join(world.airlockHome, 'policy.yaml')]: USER_POLICY });
    await govern(world, {
      extends: 'airlock:recommended',
      defaults: { net: 'deny' },
      rules: [
        { name: 'careful', effect: 'ask', run: ['pytest', 'rm', 'python3', 'npm', 'deploy'] },
        { name: 'diffs', effect: 'allow', run: 'git diff' },
      ],
    });
    world.git('add', '.');
    world.git('commit', '-qm', 'start');
  });
  afterAll(() => world.dispose());

  const bash = (session_id, command) => callTool(world, 'Bash', { command }, { session_id });
  /** Sends a command that must ask, and gives its review once `answer` has dealt with it. */
  async function asked(reviewer, session, command, answer = reviewer.deny) {
    const call = bash(session, command);
    const review = await reviewer.next();
    await answer(review);
    await call;
    return review;
  }
  const approving =
    (...flags) =>
    async ({ id }) =>
      expect(await world.airlock(['review', 'approve', id, ...flags])).toMatchObject({ status: 0 });

  test('remembering one test run offers the program, which can be edited, and covers the next', async () => {
    const reviewer = await useReviewer(world);
    const { remember } = await asked(reviewer, 'tests', 'pytest t/a.py', approving('--remember'));
    expect(remember).toEqual([{ action: 'run', pattern: 'pytest' }]);
    expect((await bash('tests', 'pytest t/b.py')).decision).toBe('allow');

    const edited = approving('--remember', '--scope', 'run=npm run lint*');
    expect((await asked(reviewer, 'tests', 'npm run lint', edited)).remember[0].pattern).toBe('npm run lint');
    expect((await bash('tests', 'npm run lint:css')).decision).toBe('allow');
    await asked(reviewer, 'tests', 'npm run build');
  });

  test('always allowing a destructive command or an interpreter covers those words alone', async () => {
    const reviewer = await useReviewer(world);
    const { remember } = await asked(reviewer, 'clean', 'rm -rf dist', approving('--always'));
    expect(remember).toEqual([{ action: 'run', pattern: 'rm -rf dist' }]);
    expect((await bash('later', 'rm -rf dist')).decision).toBe('allow');
    await asked(reviewer, 'later', 'rm -rf dist src');
    expect((await asked(reviewer, 'later', 'python3 tool.py')).remember[0].pattern).toBe('python3 tool.py');
    expect((await asked(reviewer, 'later', 'python3 -')).remember).toEqual([]);
  });

  test('an answer for always leaves nothing for git to see', async () => {
    await asked(await useReviewer(world), 'deploy', 'deploy staging', approving('--always'));
    expect((await bash('another', 'deploy staging')).decision).toBe('allow');
    expect(world.git('status', '--porcelain', '--ignored')).toBe('');
  });

  test('a grant for the session is listed, and asks again once it is revoked', async () => {
    const reviewer = await useReviewer(world);
    const answer = approving('--remember', '--reason', 'flaky suite');
    const { session } = await asked(reviewer, 'regret', 'pytest', answer);
    const grant = (await world.airlockJson(['grant', 'list'])).find((one) => one.session === session);
    expect(grant).toMatchObject({ pattern: 'pytest', reason: 'flaky suite', approver: expect.any(String) });
    await world.airlock(['grant', 'revoke', grant.id]);
    await asked(reviewer, 'regret', 'pytest');
  });

  test('a rename across 12 files is one review, and a file can be left out', async () => {
    const reviewer = await useReviewer(world);
    const run = world.airlock(['run', '--', 'sed', '-i', 's/oldName/newName/', ...SOURCES]);
    const review = await reviewer.next();
    expect(review.files).toHaveLength(12);
    await reviewer.approve(review, { skip: ['src/3.js'] });
    await run;
    expect(SOURCES.filter((path) => world.read(path) === 'oldName\n')).toEqual(['src/3.js']);
  });

  test('two sessions share one queue, which has a count, and each asker and deadline', async () => {
    const reviewer = await useReviewer(world);
    const calls = [
      callWrite(world, 'one.txt', '', { session_id: 'one' }),
      world.airlock(['run', '--agent', 'scribe', '--', 'touch', 'two.txt']),
    ];
    await reviewer.next(2);
    const reviews = await world.airlockJson(['review', 'list']);
    expect(reviews.map(({ agent }) => agent).toSorted()).toEqual(['claude-code', 'scribe']);
    expect((await reviewer.client.request('daemon/status', {})).waiting).toBe(2);
    for (const review of reviews) {
      expect(Date.parse(review.expires) - Date.parse(review.created)).toBeCloseTo(30 * 60_000, -4);
      await reviewer.deny(review);
    }
    await Promise.all(calls);
  });

  test('a connection to an unlisted host is an access of its call, and the caller is told', async () => {
    const { stderr } = await world.airlock(['run', '--', 'sh', '-c', 'url=unlisted.test; curl -s $url']);
    expect(stderr).toMatch(/refused.*unlisted\.test/s);
    const { accesses } = (await world.airlockJson(['trace'])).at(-1);
    expect(accesses).toMatchObject([
      { action: 'net', effect: 'deny', outcome: 'denied', connection: { host: 'unlisted.test', port: 80 } },
    ]);
  });

  test("the user's ask outranks the project's allow: the trace names rule, line and decider, and doctor warns", async () => {
    const reviewer = await useReviewer(world);
    const { session, call } = await asked(reviewer, 'git', 'git diff', reviewer.approve);
    const traced = await reviewer.client.request('trace/call', { folder: world.workspace, session, call });
    expect(traced).toMatchObject({
      rule: 'careful-git',
      source: `${world.airlockHome}/policy.yaml:3`,
      approver: traced.user,
    });
    expect((await world.airlock(['doctor'])).stdout).toMatch(
      /policy.yaml:1: this rule never decides.*careful-git/,
    );
  });

  test('a bearer token reaches no trace file; those are private, and the oldest go at the cap', async () => {
    const command = 'echo -H "Authorization: Bearer fake123"';
    const traces = join(world.airlockHome, 'traces');
    const files = () =>
      readdirSync(traces, { recursive: true })
        .map((name) => join(traces, name))
        .filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile());
    await world.airlock(['run', '--', 'sh', '-c', command]);
    await world.airlock(['daemon', 'stop']);
    const before = files();
    const text = before.map((path) => readFileSync(path, 'latin1')).join('');
    expect(text).toContain('Authorization: Bearer');
    expect(text).not.toContain('fake123');
    expect(new Set(before.map((path) => statSync(path).mode & 0o777))).toEqual(new Set([0o600]));

    const holding = before.find((path) => readFileSync(path, 'latin1').includes('Authorization'));
    world.write({ [join(world.airlockHome, 'policy.yaml')]: `${USER_POLICY}trace: { size: 1KiB }\n` });
    await world.airlock(['run', '--', 'true']);
    await expect.poll(files).not.toContain(holding);
  });
});
