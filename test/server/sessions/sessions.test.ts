import { setTimeout as delay } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { useWiring } from '../../support/wiring';

test('past the most open sessions, a new one is refused until another ends', async () => {
  const { services, start } = useWiring();
  const [first] = await Promise.all(Array.from({ length: 1000 }, () => start()));
  await expect(start()).rejects.toThrow(/1,000 sessions are open.*airlock session end/);
  await services.sessions.end(first, 'a test ended it');
  const next = await start();
  expect(services.sessions.all).toContain(next);
});

test('a daemon that stops waits for the teardown of a session that had begun to end', async () => {
  const { services, start } = useWiring();
  const session = await start();
  const dispose = session.dispose.bind(session);
  vi.spyOn(session, 'dispose').mockImplementation(() => delay(100).then(dispose));
  const ending = services.sessions.end(session, 'its agent is gone');
  await services.sessions.close();
  expect(services.sessions.records.leftOpen()).toEqual([]);
  await ending;
});
