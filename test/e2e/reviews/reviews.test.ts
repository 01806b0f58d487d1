import { randomBytes } from 'node:crypto';
import { rmSync, symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import {
  agentWrite,
  callTool,
  callWrite,
  govern,
  hookMessage,
  sendHook,
  useGovernedWorld,
} from '../../support/hooks';
import { runInThisProcess } from '../../support/in-process';
import { replacing, useReviewer } from '../../support/reviewer';

runInThisProcess();

async function waitingWrite(files, name, content, policy?) {
  const world = await useGovernedWorld(files, policy);
  const reviewer = await useReviewer(world);
  const reply = callWrite(world, name, content);
  return { world, reviewer, reply, review: await reviewer.next() };
}

test('two reviewers who answer at once give one outcome', async () => {
  const world = await useGovernedWorld();
  const [one, other] = [await useReviewer(world), await useReviewer(world)];
  for (let round = 0; round < 8; round++) {
    const reply = callWrite(world, 'a.txt', 'proposed');
    const review = await one.next();
    const answers = [
      ['first', () => one.approve(review, replacing('a.txt', 'first'))],
      round % 4 < 2
        ? [undefined, () => other.deny(review)]
        : ['second', () => other.approve(review, replacing('a.txt', 'second'))],
    ];
    if (round % 2) answers.reverse();
    const results = await Promise.allSettled(answers.map(([, answer]) => answer()));
    const winners = answers.filter((_, at) => results[at].status === 'fulfilled');
    expect(winners).toHaveLength(1);
    expect((await reply).input?.content).toBe(winners[0][0]);
  }
});

test('a save to the same lines is never overwritten by a plain approval', async () => {
  const { world, reviewer, reply, review } = await waitingWrite({ 'a.txt': 'v1\n' }, 'a.txt', 'agent\n');
  world.write({ 'a.txt': 'v2\n' });
  expect(await world.airlock(['review', 'approve', review.id])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('a.txt changed'),
  });
  const again = await reviewer.next();
  expect(again.files).toMatchObject([{ path: 'a.txt', kind: 'modify', conflict: true }]);
  await expect(reviewer.approve(again)).rejects.toThrow(/cannot be merged/);
  const { after } = await reviewer.diff(again, 'a.txt');
  await expect(reviewer.approve(again, replacing('a.txt', after.text))).rejects.toThrow(/conflict markers/);
  expect(world.read('a.txt')).toBe('v2\n');

  await reviewer.approve(again, replacing('a.txt', 'both\n'));
  expect((await reply).told).toContain('+both');
  expect(world.read('a.txt')).toBe('both\n');
});

test.each(['an approved edit', 'an allowed edit', 'an undo'])(
  '%s is merged into a waiting review of the same file, whose next approval is taken',
  async (landing) => {
    const world = await useGovernedWorld({ 'a.txt': '1\n2\n3\n' });
    const reviewer = await useReviewer(world);
    async function writeFirstLine(isReviewed) {
      const waiting = (await reviewer.list()).length;
      const reply = agentWrite(world, 'a.txt', 'one\n2\n3\n', 'first');
      if (isReviewed) {
        await reviewer.next(waiting + 1);
        await reviewer.approve((await reviewer.list()).at(-1), {
          remember: [{ action: 'write', pattern: 'a.txt' }],
        });
      }
      await reply;
    }
    if (landing !== 'an approved edit') await writeFirstLine(true);
    if (landing === 'an allowed edit') world.write({ 'a.txt': '1\n2\n3\n' });
    const second = agentWrite(world, 'a.txt', world.read('a.txt').replace('3', 'three'), 'second');
    await reviewer.next();
    if (landing === 'an undo') await world.airlock(['undo']);
    else await writeFirstLine(landing === 'an approved edit');

    expect(await reviewer.approve(await reviewer.next())).toEqual({ state: 'approved' });
    await second;
    expect(world.read('a.txt')).toBe(`${landing === 'an undo' ? '1' : 'one'}\n2\nthree\n`);
  },
);

test.each([
  ['n=7\r\n', /\n-n=5\n\+n=7\n?$/],
  ['n=7\n', /\n-n=5\n\+n=7\nThe line endings on disk are LF\./],
])("the agent's diff of a CRLF file that became %j has no carriage returns", async (landed, told) => {
  const { reviewer, review, reply } = await waitingWrite({ 'a.txt': 'n=1\r\n' }, 'a.txt', 'n=5\r\n');
  await reviewer.approve(review, replacing('a.txt', landed));
  expect((await reply).told).toMatch(told);
});

test("a comment that comes with an approval is in the answer to the agent's edit, once", async () => {
  const { reviewer, review, reply } = await waitingWrite({}, 'a.txt', 'n=5\n');
  const comment = { id: 'one', path: 'a.txt', line: 1, side: 'after', text: 'Name it.' };
  await reviewer.client.request('review/progress', { id: review.id, steps: [{ step: 'comment', comment }] });
  await reviewer.approve(review);
  expect((await reply).told).toMatch(
    /^Airlock: the user approved, with these comments:\n.*a\.txt:1 .*Name it\.$/,
  );
});

test('an unsaved buffer holds even an allowed write until it is saved and merged', async () => {
  const world = await useGovernedWorld({ 'a.txt': '1\n2\n3\n' }, { defaults: { write: 'allow' } });
  const reviewer = await useReviewer(world);
  await reviewer.client.request('client/unsaved', { paths: [world.path('a.txt')] });
  const reply = callWrite(world, 'a.txt', 'one\n2\n3\n');
  await expect(reviewer.approve(await reviewer.next())).rejects.toThrow(/unsaved/);

  world.write({ 'a.txt': '1\n2\nthree\n' });
  await reviewer.client.request('client/unsaved', { paths: [] });
  await reviewer.approve(await reviewer.next());
  await reply;
  expect(world.read('a.txt')).toBe('one\n2\nthree\n');
});

test("an editor's text gets the file's endings and mark back, line by line", async () => {
  const { reviewer, review, reply, world } = await waitingWrite(
    { 'a.txt': '\ufeffa\r\nb\nn=1\r\n' },
    'a.txt',
    'a\nb\nn=5\n',
  );
  await reviewer.approve(review, { replace: [{ path: 'a.txt', content: { edited: 'a\nb\nn=7\n' } }] });
  expect((await reply).input.content).toBe('\ufeffa\r\nb\nn=7\r\n');
  expect((await world.airlockJson(['trace']))[0].outcome).toBe('pending');
});

test('a write that changes nothing but the line endings is taken as meant', async () => {
  const world = await useGovernedWorld({ 'go.sh': 'a\r\nb\r\n' }, { defaults: { write: 'allow' } });
  expect((await callWrite(world, 'go.sh', 'a\nb\n')).input.content).toBe('a\nb\n');
});

test.each([
  ['2 MB of JSON on one line', 'a.json', JSON.stringify('x'.repeat(2 * 2 ** 20))],
  ['a 5 MB image', 'a.png', Buffer.concat([Buffer.from([0x89, 0]), randomBytes(5 * 2 ** 20)])],
])('%s shows as sizes and hashes, and can still be approved', async (_, name, content) => {
  const { world, reviewer, review, reply } = await waitingWrite({ [name]: content }, name, 'small');
  const { stdout } = await world.airlock(['review', 'show', review.id]);
  expect(stdout).toMatch(new RegExp(`before: ${content.length} bytes, mode 644, sha256 [0-9a-f]{64}`));
  await reviewer.approve(review);
  await reply;
  expect(world.read(name)).toBe('small');
});

test('a path that becomes a link during its review is not written through', async () => {
  const { world, reviewer, review, reply } = await waitingWrite(
    { 'src/keep': '', 'hr/keep': '' },
    'src/a.txt',
    'x',
  );
  rmSync(world.path('src'), { recursive: true });
  symlinkSync('hr', world.path('src'));
  await expect(reviewer.approve(review)).rejects.toThrow(/leads elsewhere/);
  expect(await reply).toMatchObject({ decision: 'deny' });
});

test('a change of policy reaches a waiting review', async () => {
  const { world, reply, reviewer } = await waitingWrite({}, 'a.txt', 'x');
  const other = callWrite(world, 'b.txt', 'x');
  await reviewer.next(2);
  await govern(world, {
    defaults: { write: 'allow' },
    rules: [{ name: 'frozen', effect: 'deny', write: 'a.txt' }],
  });
  expect(await reply).toMatchObject({ decision: 'deny', told: expect.stringContaining('policy now denies') });
  expect(await other).toMatchObject({ decision: 'allow' });
});

test('an answer for the session covers that literal path, for that agent in that session', async () => {
  const name = 'app/[sku]/*.tsx';
  const { world, reviewer, review, reply } = await waitingWrite({}, name, 'x');
  await world.airlock(['review', 'approve', review.id, '--remember']);
  await reply;
  expect(await callWrite(world, name, 'y')).toMatchObject({ decision: 'allow' });

  const others = [
    callWrite(world, 'app/[sku]/page.tsx', 'x'),
    callWrite(world, name, 'x', { session_id: 'another' }),
    callWrite(world, name, 'x', { agent_id: 'a1', agent_type: 'explore' }),
    callWrite(world, '.vscode/tasks.json', 'x'),
  ];
  await reviewer.next(others.length);
  const critical = (await reviewer.list()).find(({ risk }) => risk === 'critical');
  await expect(
    reviewer.approve(critical, { remember: [{ action: 'write', pattern: '**' }] }),
  ).rejects.toThrow(/every time/);
  for (const waiting of await reviewer.list()) await reviewer.deny(waiting);
  for (const other of others) expect(await other).toMatchObject({ decision: 'deny' });
});

test('a tool that writes other bytes than were approved raises an alert', async () => {
  const world = await useGovernedWorld({}, { defaults: { write: 'allow' } });
  const message = hookMessage(world, 'Write', { file_path: world.path('a.txt'), content: 'approved' });
  await sendHook(world, message);
  world.write({ 'a.txt': 'other' });
  expect((await sendHook(world, { ...message, hook_event_name: 'PostToolUse' })).told).toContain(
    'does not hold the bytes',
  );
  expect((await world.airlock(['trace', 'export'])).stdout).toContain('write-mismatch');
});

test("a tool's arguments are shown redacted, can be edited, and are judged again", async () => {
  const rules = [{ name: 'ops', effect: 'deny', tool: 'tracker/*', args: { project: 'OPS' } }];
  const world = await useGovernedWorld({}, { defaults: { tool: 'ask' }, rules });
  const reviewer = await useReviewer(world);
  const header = 'Authorization: Bearer fake123456';
  const reply = callTool(world, 'mcp__tracker__create', { project: 'WEB', header, extra: 1 });
  const review = await reviewer.next();
  expect(review.target).toBe('tracker/create');
  expect(JSON.stringify(review)).not.toContain('fake123456');

  await expect(reviewer.approve(review, { args: { project: 'OPS' } })).rejects.toThrow(/ops/);
  await reviewer.approve(review, { args: { project: 'APP', header: review.args.header } });
  expect((await reply).input).toEqual({ project: 'APP', header });
  expect((await world.airlock(['trace', 'export'])).stdout).not.toContain('fake123456');
});

test('labels and limits follow what the session has done', async () => {
  const rules = [
    { name: 'web', effect: 'allow', net: 'docs.example.com', label: 'untrusted', limit: '1/session' },
    { name: 'careful', effect: 'deny', write: 'scripts', when: { labels: 'untrusted' } },
  ];
  const world = await useGovernedWorld({}, { defaults: { write: 'allow' }, rules });
  const fetch = () => callTool(world, 'WebFetch', { url: 'https://docs.example.com/', prompt: '' });
  const write = () => callWrite(world, 'scripts/a.sh', '');
  const decisions = [];
  for (const call of [write, fetch, write, fetch]) decisions.push((await call()).decision);
  expect(decisions).toEqual(['allow', 'allow', 'deny', 'deny']);
});

test("an agent's text cannot steer the terminal that shows it", async () => {
  const { world, reviewer, review, reply } = await waitingWrite(
    {},
    'a\u001b[2J\n.txt',
    '\u001b]0;title\u0007\u202e',
  );
  const shown = await Promise.all(
    [['review', 'list'], ['review', 'show', review.id], ['trace']].map((args) => world.airlock(args)),
  );
  for (const { stdout } of shown) expect(stdout).toContain('\\u001b[2J');
  for (const character of '\u001b\u0007\u202e')
    expect(shown.map(({ stdout }) => stdout).join()).not.toContain(character);
  await reviewer.deny(review);
  await reply;
});

test('a known tool with unexpected arguments is a tool access that no rule or grant lets through unasked', async () => {
  const world = await useGovernedWorld({}, { defaults: { run: 'allow', tool: 'allow' } });
  const reviewer = await useReviewer(world);
  const reply = callTool(world, 'Bash', { script: 'ls' });
  const review = await reviewer.next();
  expect(review).toMatchObject({
    action: 'tool',
    target: 'claude-code/Bash',
    warnings: [expect.stringMatching(/unexpected arguments.*unconfined/)],
    remember: [],
  });
  await reviewer.deny(review);
  expect(await reply).toMatchObject({ decision: 'deny', told: expect.stringContaining('command') });
});
