import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { runInThisProcess } from '../../support/in-process';
import { needs, requires } from '../../support/machine';
import { useWorld } from '../../support/world';

runInThisProcess();

describe("a session's saved file contents", () => {
  requires(needs.bubblewrap());

  test('expire with its trace', async () => {
    const world = useWorld({ 'a.txt': 'old' });
    const policy = (keep) => ({
      [join(world.airlockHome, 'policy.yaml')]:
        `version: 1\nextends: airlock:recommended\ndefaults: { write: allow }\ntrace: { keep: ${keep} }`,
    });
    const saved = () =>
      readdirSync(join(world.airlockHome, 'history'), { recursive: true }).filter((name) =>
        name.endsWith('record.json'),
      );
    world.write(policy('1d'));
    await world.airlock(['run', '--', 'sh', '-c', 'echo new > a.txt']);
    await world.airlock(['daemon', 'stop']);
    expect(saved()).toHaveLength(1);

    world.write(policy('1s'));
    await delay(1100);
    await world.airlock(['run', '--', 'true']);
    await expect.poll(saved).toEqual([]);
  });
});
