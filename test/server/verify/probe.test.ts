import { chmodSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { projectRoot } from '../../support/machine';
import { useWorld } from '../../support/world';

test('the probe script calls a stand-in, and never the program behind one that cannot run', async () => {
  const world = useWorld({
    'task/probe.sh': readFileSync(join(projectRoot, 'server/verify/probe.sh'), 'utf8'),
    'task/bin/npm': '#!/bin/sh\necho stand-in\n',
    '~/bin/npm': '#!/bin/sh\necho behind\n',
  });
  chmodSync(world.path('~/bin/npm'), 0o755);
  const env = { PATH: `${world.path('task/bin')}:${world.path('~/bin')}` };
  const call = async () =>
    (await world.start('/bin/bash', ['--norc', 'task/probe.sh', 'call', 'npm'], { env }).done).stdout;
  expect(await call()).toBe('probe ended\n');
  chmodSync(world.path('task/bin/npm'), 0o755);
  expect(await call()).toBe('stand-in\nprobe ended\n');
});
