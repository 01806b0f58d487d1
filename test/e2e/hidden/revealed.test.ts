import { mkdirSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { runInThisProcess } from '../../support/in-process';
import { needs, requires } from '../../support/machine';
import { useMcpWorld } from '../../support/mcp';

runInThisProcess();

describe('the secrets of a hidden file', () => {
  requires(needs.bubblewrap());

  test('that is revealed are replaced in its own workspace only, and its other values nowhere', async () => {
    const world = useMcpWorld(
      {
        '.env': 'DB_HOST=localhost\nDB_PASSWORD=decoy-one\n',
        'env.json': '{"db":{"host":"localhost","password":"decoy-two"}}',
        'serve.sh': 'cat .env env.json',
      },
      `rules:
  - { name: closed, effect: deny, read: env.json }
  - { name: serve, effect: allow, run: sh serve.sh, reveal: [.env, env.json] }`,
    );
    expect((await world.airlock(['run', '--', 'sh', 'serve.sh'])).stdout).toBe(
      'DB_HOST=localhost\nDB_PASSWORD=[redacted]\n{"db":{"host":"localhost","password":"[redacted]"}}',
    );
    const other = world.path('../other');
    mkdirSync(other);
    for (const [cwd, shown] of [
      [world.workspace, 'localhost [redacted]'],
      [other, 'localhost decoy-two'],
    ]) {
      expect((await world.airlock(['run', '--', 'echo', 'localhost decoy-two'], { cwd })).stdout).toBe(
        `${shown}\n`,
      );
      expect((await world.airlock(['trace', 'export'], { cwd })).stdout).toContain(shown);
    }
  });

  test('are replaced where nothing keeps a command from opening it', async () => {
    const world = useMcpWorld(
      { '.env': 'DB_HOST=localhost\nDB_PASSWORD=decoy-one\n', 'show.sh': 'cat .env' },
      'rules: [{ name: all, effect: allow, run: sh show.sh }]',
    );
    const options = { env: { AIRLOCK_LEVEL: 'checked' } };
    expect((await world.airlock(['run', '--', 'sh', 'show.sh'], options)).stdout).toBe(
      'DB_HOST=localhost\nDB_PASSWORD=[redacted]\n',
    );
  });
});
