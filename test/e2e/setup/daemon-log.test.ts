import { expect, test } from 'vitest';
import { logPath } from '../../../server/protocol/transport/endpoint';
import { useWorld } from '../../support/world';

test('the daemon logs its start with the time, and shortens a log that has grown too long', async () => {
  const world = useWorld({ '../state/run/daemon.log': 'an old entry\n'.repeat(100_000) });
  const { pid } = JSON.parse((await world.airlock(['daemon', 'start', '--json'])).stdout);
  const log = () => world.read(logPath(world.airlockHome));
  await expect
    .poll(() => log().replaceAll('an old entry\n', ''))
    .toMatch(new RegExp(`^\\d{4}-\\S+Z info Airlock \\S+ started as process ${pid}, on Node \\S+\\n$`));
  expect(log().length).toBeLessThan(2 ** 20);
});

test("a call that fails for no reason of its own is logged with its id and the source's stack", async () => {
  const world = useWorld({ '../state/sandboxes': 'a file where a folder belongs' });
  expect((await world.airlock(['run', '--', 'true'])).status).toBe(125);
  expect(world.read(logPath(world.airlockHome))).toMatch(
    / error \[call-\w+\] .*ENOTDIR[^]*server\/\S+\.ts:\d+/,
  );
});
