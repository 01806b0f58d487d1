import { spawnSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { runInThisProcess } from '../../support/in-process';
import { requires } from '../../support/machine';
import { networkNeeds, reach, useNetworkWorld } from '../../support/network-world';
import { useSite } from '../../support/servers';

runInThisProcess();

const VALUE = 'made-up-value/4711';
const echo = ({ headers }, response) => response.end(`${headers['x-key']}\n`);
const keysAt = (site) => site.requests.map(({ headers }) => headers['x-key']);

describe('secrets', () => {
  requires(...networkNeeds());

  test('the value goes only to its destinations, shows nowhere, and its placeholder dies with the session', async () => {
    const site = await useSite({ tls: true, answer: echo });
    const origin = `https://api.example.test:${site.port}`;
    const world = await useNetworkWorld(
      {
        rules: [reach('allow', `*.example.test:${site.port}`)],
        secrets: [{ name: 'KEY', from: { env: 'REAL' }, net: `${origin}/v1` }],
        sandbox: { env: 'KEY' },
      },
      { files: { 'copy.txt': `${VALUE}\n` } },
    );
    const env = { REAL: VALUE, KEY: VALUE };
    const urls = [`${origin}/v1/a`, `${origin}/v2`, `https://b.example.test:${site.port}/v1`];
    // Reversed, so that what the command itself saw gets past the scrubbing of its output.
    const { stdout } = await world.shell(
      `echo $KEY; cat copy.txt; { ${urls.map((url) => `curl -s -H "X-Key: $KEY" ${url};`).join(' ')} env; } | rev`,
      { env },
    );
    const [placeholder, copy, ...reversed] = stdout.split('\n');
    const seen = reversed.map((line) => line.split('').reverse().join(''));
    expect(placeholder).toMatch(/^airlock-placeholder-/);
    expect([copy, ...seen.slice(0, 3)]).toEqual(Array(4).fill(placeholder));
    expect(seen.join()).not.toContain(VALUE);
    expect(keysAt(site)).toEqual([VALUE, placeholder, placeholder]);

    await world.shell(
      `curl -s -H 'X-Key: ${placeholder}' ${urls[0]} # ${VALUE} ${VALUE.replace('/', '%252F')}`,
      { env },
    );
    expect(keysAt(site).at(-1)).toBe(placeholder);
    expect(spawnSync('grep', ['-rl', 'made-up-value', world.airlockHome]).stdout.toString()).toBe('');
  });

  test('neither the source of a secret, nor a package cache that a rule guards, is within reach', async () => {
    const files = {
      'token.txt': 'decoy',
      '~/.m2/repository/a': 'decoy',
      '~/.cargo/git/corp/a': 'decoy',
      '~/.cache/pip/corp/a': 'decoy',
      '~/.npm/_cacache/a': 'lent',
    };
    const script = `{ cat ${Object.keys(files).join(' ')}; echo "$REAL"; } | rev`;
    const world = await useNetworkWorld({}, { files: { ...files, 'look.sh': script } });
    world.setPolicy({
      rules: [
        { name: 'closed', effect: 'deny', read: ['~/.m2', '~/.cargo/git/corp'] },
        { name: 'asked', effect: 'ask', read: '~/.cache/pip/corp' },
      ],
      secrets: [
        { name: 'FILED', from: { file: world.path('token.txt') }, net: 'a.test' },
        { name: 'KEY', from: { env: 'REAL' }, net: 'a.test' },
      ],
      sandbox: { env: 'REAL' },
    });
    expect((await world.shell('sh look.sh', { env: { REAL: VALUE } })).stdout).toBe('tnel\n');
    expect((await world.airlock(['check', 'read', 'token.txt'])).stdout).toContain('built-in:secret-files');
  });

  test('values come from files and commands, never cross in the clear unasked, and a failure is named', async () => {
    const site = await useSite({ answer: echo });
    const host = `api.example.test:${site.port}`;
    const secrets = [
      { name: 'FILED', from: { file: '~/key' }, net: `http://${host}` },
      { name: 'FETCHED', from: { command: 'echo ran >>runs; echo from-a-command' }, net: `http://${host}` },
      { name: 'SECURE', from: { file: '~/key' }, net: host },
      { name: 'BROKEN', from: { command: 'echo oops-$((40 + 2)); exit 3' }, net: `http://${host}` },
    ];
    const world = await useNetworkWorld(
      { rules: [reach('allow', host)], secrets },
      { files: { '~/key': `\uFEFF${VALUE}\r\n` } },
    );
    await world.shell('true');
    expect(world.exists('~/runs')).toBe(false);
    const { stdout, stderr } = await world.shell(
      secrets.map(({ name }) => `curl -s -H "X-Key: $${name}" ${host}`).join('; '),
    );
    const unswapped = expect.stringMatching(/^airlock-placeholder-/);
    expect(keysAt(site)).toEqual([VALUE, 'from-a-command', unswapped, unswapped]);
    expect(world.read('~/runs')).toBe('ran\n');
    expect(stderr).toContain('BROKEN was not sent: its command failed (status 3)');
    expect(stdout + stderr).not.toMatch(/oops-42|from-a-command|made-up/);
  });
});
