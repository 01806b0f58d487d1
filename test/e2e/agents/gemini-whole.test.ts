import { execFileSync } from 'node:child_process';
import { realpathSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { gemini, MODEL, startGeminiModel } from '../../support/agents/gemini';
import { needs, requires, testTool } from '../../support/machine';
import { example } from '../../support/manual';
import { networkNeeds, useNetworkWorld } from '../../support/network-world';
import { testIdentity, useSite } from '../../support/servers';
import { airlockBin } from '../../support/world';

const KEY = 'made-up-key-4711';

/** The manual's policy, with the test's model for Google's and the test's copy of the CLI. */
function documentedPolicy(host) {
  const policy = parse(example('whole-agent').replaceAll('generativelanguage.googleapis.com', host));
  const programs = [dirname(dirname(testTool('gemini'))), dirname(process.execPath)].map((path) =>
    realpathSync(path),
  );
  policy.rules = [
    { ...policy.rules[0], private: true },
    { name: 'programs', effect: 'allow', read: programs },
  ];
  return {
    ...policy,
    defaults: { net: 'deny' },
    sandbox: { env: 'GOOGLE_GEMINI_BASE_URL', limits: { time: '1s' } },
  };
}

describe('all of Gemini CLI in the sandbox', () => {
  requires(gemini.needs(), ...networkNeeds(), needs.program('tmux'));

  test('works on a terminal, reaches only its model, never holds the key, and is reviewed at exit', async () => {
    const other = await useSite();
    const world = await useNetworkWorld(null, { files: { 'a.txt': 'old\n', 'deploy.key': 'decoy' } });
    const shell = (command) => ({ kind: 'shell', command });
    const model = await startGeminiModel(
      [
        { kind: 'edit', path: 'a.txt', from: 'old', to: 'new' },
        // Gemini CLI keeps the key from its commands, but they can read what it was started with.
        shell("cat deploy.key; cat /proc/[0-9]*/environ | tr '\\0' '\\n' | grep -m1 ^GEMINI_API_KEY | rev"),
        shell(`curl -s http://b.example.test:${other.port}/`),
      ],
      testIdentity(),
    );
    onTestFinished(model.close);
    const host = `api.example.test:${model.port}`;
    await gemini.prepare(world, { name: 'demo', command: 'false', args: [] });
    await world.airlock(['init', '--yes', '--agent', 'gemini']);
    writeFileSync(join(world.airlockHome, 'policy.yaml'), JSON.stringify(documentedPolicy(host)));

    const env = {
      ...world.env,
      PATH: `${realpathSync(dirname(testTool('gemini')))}:${world.env.PATH}`,
      GEMINI_API_KEY: KEY,
      GOOGLE_GEMINI_BASE_URL: `https://${host}`,
    };
    const tmux = (...words) =>
      execFileSync('tmux', ['-S', join(world.base, 'tmux'), ...words], {
        env,
        cwd: world.workspace,
        encoding: 'utf8',
      });
    const shows = (text) => expect.poll(() => tmux('capture-pane', '-pJ'), { timeout: 60_000 }).toMatch(text);
    async function type(text) {
      tmux('send-keys', '-l', text);
      await shows(text);
      tmux('send-keys', 'Enter');
    }
    const command = `node ${airlockBin} run --agent gemini -- gemini -m ${MODEL} --yolo`;
    tmux('new', '-d', '-x', '120', '-y', '150', `${command}; echo "exited $?"; sleep 100`);
    onTestFinished(() => void tmux('kill-server'));

    await shows('Type your message');
    await type('Do the task');
    await shows('Done.');
    expect(world.read('a.txt')).toBe('old\n');
    await type('/quit');
    await shows(/-old\n\+new[^]*\[d\]eny\?/);
    tmux('send-keys', 'a', 'Enter');
    await shows('exited 0');

    expect(world.read('a.txt')).toBe('new\n');
    expect(model.told[1].split('').reverse().join('')).toContain('GEMINI_API_KEY=airlock-placeholder-');
    expect(model.told.join()).not.toContain('decoy');
    expect(new Set(model.requests.map(({ headers }) => headers['x-goog-api-key']))).toEqual(new Set([KEY]));
    expect(other.requests).toEqual([]);
    const tried = (await world.connections()).map(({ connection, effect }) => `${connection.host} ${effect}`);
    expect(new Set(tried)).toEqual(new Set(['api.example.test allow', 'b.example.test deny']));
  });
});
