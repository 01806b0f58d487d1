import { expect, test } from 'vitest';
import { useWiring } from '../../support/wiring';

test('past the most open sessions, a new one is refused until another ends', async () => {
  const { services, start } = useWiring();
  const [first] = await Promise.all(Array.from({ length: 1000 }, () => start()));
  await expect(start()).rejects.toThrow(/1,000 sessions are open.*airlock session end/);
  await services.sessions.end(first, 'a test ended it');
  const next = await start();
  expect(services.sessions.all).toContain(next);
});
