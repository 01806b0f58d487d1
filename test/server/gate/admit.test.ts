// What `admit` guarantees, for every kind of call.
import { describe, expect, it, vi } from 'vitest';
import { admitAccess, admitCommand, admitEdit, withNews } from '../../../server/gate';
import { freeze } from '../../../server/gate/controls/freeze';
import { RunningProcess } from '../../../server/gate/run/running-process';
import { admitChanges, editOf, KINDS, newFile, useGate } from './gate-world';

const allowedOf = async (rulings) => (await Promise.all(rulings)).filter(({ allowed }) => allowed).length;

describe.each(Object.entries(KINDS))('%s', (kind, { action, pattern, make }) => {
  const rule = (effect, more = {}) => ({ name: 'the-rule', effect, [action]: pattern, ...more });
  const granted = { id: 'grant', action, pattern, holder: null, expires: null };

  it('is denied by its rule, which the agent is told', async () => {
    const { call, world } = await useGate(rule('deny'));
    expect(await make(await call(), 'a')).toMatchObject({
      allowed: false,
      reason: expect.stringContaining('the-rule'),
    });
    expect(world.exists('a.txt')).toBe(false);
  });

  it('keeps to a limit when several come at once', async () => {
    const { call } = await useGate(rule('allow', { limit: '2/session' }));
    expect(await allowedOf(['a', 'b', 'c', 'd'].map(async (name) => make(await call(), name)))).toBe(2);
  });

  it('keeps to a limit when one approval is remembered for three that wait', async () => {
    const { call, reviews, approve } = await useGate(rule('ask', { limit: '1/session' }));
    const rulings = ['a', 'b', 'c'].map(async (name) => make(await call(), name));
    await approve((await reviews(3))[0], { remember: [{ action, pattern }] });
    expect(await allowedOf(rulings)).toBe(1);
  });

  it('keeps to a limit when three are approved at once', async () => {
    const { call, reviews, approve } = await useGate(rule('ask', { limit: '1/session' }));
    const rulings = ['a', 'b', 'c'].map(async (name) => make(await call(), name));
    await Promise.allSettled((await reviews(3)).map((review) => approve(review)));
    expect(await allowedOf(rulings)).toBe(1);
  });

  it('gets no label, and uses up no limit, until it is approved', async () => {
    const { call, reviews, approve, services, session } = await useGate(
      rule('ask', { limit: '1/session', label: 'seen' }),
    );
    const first = make(await call(), 'a');
    services.reviews.deny((await reviews())[0].id, 'not this one');
    expect(await first).toMatchObject({ allowed: false, reason: expect.stringContaining('not this one') });
    expect(session.state.labels).toEqual([]);
    const second = make(await call(), 'b');
    await approve((await reviews())[0]);
    expect([(await second).allowed, session.state.labels]).toEqual([true, ['seen']]);
  });

  it('is stopped by a freeze that comes while its approval is being recorded', async () => {
    const { call, reviews, approve, whileRecording, services, session, world } = await useGate(rule('ask'));
    const ruling = make(await call(), 'a');
    const [review] = await reviews();
    whileRecording('answer', () => freeze(services, [session], 'of a test'));
    await expect(approve(review)).rejects.toThrow('frozen');
    expect([(await ruling).allowed, world.exists('a.txt')]).toEqual([false, false]);
  });

  it('is stopped where its grant is revoked while it is being recorded', async () => {
    const { call, whileRecording, session, world, services } = await useGate(rule('ask'));
    session.grant(granted);
    whileRecording(['change set', 'connection'].includes(kind) ? 'accesses' : 'call', () => {
      session.revoke('grant');
      services.grantsChanged(session);
    });
    const made = await call();
    expect(await make(made, 'a')).toMatchObject({
      allowed: false,
      reason: expect.stringContaining('no longer allowed'),
    });
    expect(world.exists('a.txt')).toBe(false);
  });

  it('does not go ahead where the trace cannot be written, and then uses up no limit', async () => {
    const { call, services, world } = await useGate(rule('allow', { limit: '1/session' }));
    const full = vi.spyOn(services.traces, 'append').mockRejectedValue(new Error('the disk is full'));
    const first = await make(await call(), 'a').catch(() => ({ allowed: false }));
    expect([first.allowed, world.exists('a.txt')]).toEqual([false, false]);
    full.mockRestore();
    // A connection is counted before its first contact is recorded, so its failed attempt stays counted.
    expect((await make(await call(), 'b')).allowed).toBe(kind !== 'connection');
  });

  it('leaves the news for the next call, unless an answer delivers it', async () => {
    const { call, session } = await useGate(rule('deny'));
    session.news.add(null, Promise.resolve('a late denial'));
    await make(await call(), 'a');
    expect((await call()).news.deliver()).toEqual(['a late denial']);
    expect((await call()).news.deliver()).toEqual([]);
  });
});

describe('a limit on deletes', () => {
  const limited = { name: 'few', effect: 'allow', delete: '*.txt', limit: '2/session' };
  const names = ['a', 'b', 'c', 'd'].map((name) => `${name}.txt`);

  it('denies a patch that deletes more, and counts none of it', async () => {
    const { call, world } = await useGate(limited);
    world.write(Object.fromEntries(names.map((name) => [name, name])));
    const deleting = async (some) =>
      admitEdit(
        await call(),
        editOf(
          some.map((path) => ({ path, action: 'delete' })),
          null,
        ),
      );
    expect(await deleting(names)).toMatchObject({
      allowed: false,
      reason: expect.stringContaining('limit of 2'),
    });
    expect(await deleting(names.slice(0, 2))).toMatchObject({ allowed: true });
    expect(names.map((name) => world.exists(name))).toEqual([false, false, true, true]);
  });
});

it("lands as many of a command's changes as their limit allows, and shelves the rest", async () => {
  const { call, world, shelved } = await useGate({
    name: 'few',
    effect: 'allow',
    write: '*.txt',
    limit: '2/session',
  });
  const names = ['a.txt', 'b.txt', 'c.txt'];
  const made = await call();
  await admitChanges(
    made,
    names.map((name) => newFile(made, name)),
  );
  expect(names.map((name) => world.exists(name))).toEqual([true, true, false]);
  expect(shelved().flatMap(({ files }) => files)).toMatchObject([{ path: 'c.txt' }]);
});

describe('a command', () => {
  const rules = [
    { name: 'careful', effect: 'ask', run: 'make' },
    { name: 'never', effect: 'deny', run: 'rm' },
  ];

  it('is judged as the person amended it, and their mistake leaves the review open', async () => {
    const { call, reviews, approve } = await useGate(...rules);
    const ruling = admitCommand(await call(), 'make all');
    const [review] = await reviews();
    await expect(approve(review, { command: 'rm a' })).rejects.toThrow('never');
    await approve(review, { command: 'make less' });
    expect(await ruling).toMatchObject({
      allowed: true,
      text: 'make less',
      note: expect.stringContaining('changed'),
    });
  });

  it('does not start where its grant is revoked while it waits for its sandbox', async () => {
    const { call, session, world } = await useGate(...rules);
    session.grant({ id: 'grant', action: 'run', pattern: 'make', holder: null, expires: null });
    const admitted = await admitCommand(await call(), 'make all');
    session.beforeCommand.add(async () => session.revoke('grant'));
    expect(
      await RunningProcess.start(admitted, { env: world.env, terminal: null, umask: 0o22 }),
    ).toMatchObject({
      allowed: false,
      reason: expect.stringContaining('Send it again'),
    });
  });
});

describe('news', () => {
  it.each(['allow', 'deny'])('comes with a ruling of %s', async (effect) => {
    const { call, session } = await useGate({ name: 'rule', effect, read: 'a' });
    session.news.add(null, 'a late denial');
    expect((await admitAccess(await call(), { action: 'read', target: 'a' })).news.deliver()).toEqual([
      'a late denial',
    ]);
  });

  it('stays where the caller has left, or the call fails', async () => {
    const { call, session } = await useGate();
    session.news.add(null, 'a late denial');
    const leaving = new AbortController();
    const cancelled = await call({ signal: leaving.signal });
    leaving.abort();
    expect(await withNews(cancelled, async () => ({}))).toEqual({});
    await expect(withNews(await call(), () => Promise.reject(new Error('a crash')))).rejects.toThrow(
      'a crash',
    );
    expect(await withNews(await call(), async () => ({ stop: 'no' }))).toEqual({
      stop: 'Airlock: a late denial\nno',
    });
  });

  it("is not delivered to another subagent's call", async () => {
    const { call, session } = await useGate();
    session.news.add(null, 'for the agent');
    expect((await call({ subagent: { id: 'helper', kind: 'Explore' } })).news.deliver()).toEqual([]);
  });
});

it('a review is titled by the prompt, without its secrets', async () => {
  const { call, gate, session, reviews, approve } = await useGate({ name: 'rule', effect: 'ask', read: 'a' });
  (await call()).secrets.add('a-decoy-value');
  await gate.prompted(session, 'Deploy with\na-decoy-value');
  const ruling = admitAccess(await call(), { action: 'read', target: 'a' });
  const [review] = await reviews();
  expect(review.title).toMatch(/^Deploy with.*redacted/);
  await approve(review);
  await ruling;
});
