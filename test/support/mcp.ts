import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { buildSync } from 'esbuild';
import { onTestFinished } from 'vitest';
import { projectRoot } from './machine';
import { airlockBin, useWorld } from './world';

export const REVISIONS = ['2025-11-25', '2026-07-28'];

/** The program of one of the official servers. */
export const officialServer = (name) =>
  join(projectRoot, `test/support/tools/node_modules/@modelcontextprotocol/server-${name}/dist/index.js`);

/** A world whose user's policy is the preset and `policy`, which is YAML. */
export function useMcpWorld(files = {}, policy = '') {
  const world = useWorld(files);
  if (policy)
    world.write({
      [join(world.airlockHome, 'policy.yaml')]: `version: 1\nextends: [airlock:recommended]\n${policy}`,
    });
  return world;
}

/** The official client, connected to the built `airlock mcp`. */
export async function useMcp(
  world,
  args = [],
  { revision = REVISIONS[0], env = {}, capabilities = {}, prepare = (_client) => {} } = {},
) {
  const versionNegotiation = { mode: revision === REVISIONS[0] ? 'legacy' : { pin: revision } } as never;
  const client = new Client({ name: 'test', version: '1' }, { versionNegotiation, capabilities });
  prepare(client);
  await world.host?.prepare(world, { env });
  const transport = new StdioClientTransport({
    command: process.execPath,
    args: [airlockBin, 'mcp', ...args],
    cwd: world.workspace,
    env: { ...world.env, ...env },
    stderr: 'pipe',
  });
  let log = '';
  transport.stderr.on('data', (chunk) => (log += chunk));
  onTestFinished(() => client.close());
  await client.connect(transport).catch((error) => {
    throw new Error(`${error.message}\n${log}`);
  });

  /** The result, with its blocks of text as one `text`. */
  async function call(name, input = {}, options?) {
    const result = await client.callTool({ name, arguments: input }, options);
    const text = result.content.map((block) => (block.type === 'text' ? block.text : '')).join('\n');
    return { ...result, isError: result.isError === true, text };
  }
  const tools = async () =>
    (await client.listTools(undefined, { cacheMode: 'bypass' })).tools.map(({ name }) => name);
  return { client, call, tools, log: () => log };
}

let bundle;

/** Puts the server of `mcp-server.mjs` in the world's home folder, as a package, and gives its command. */
export function installNotesServer(world) {
  bundle ??= buildSync({
    entryPoints: [join(projectRoot, 'test/support/mcp-server.mjs')],
    bundle: true,
    platform: 'node',
    write: false,
  }).outputFiles[0].text;
  world.write({
    '~/notes/package.json': '{}',
    '~/notes/lib/server.js': bundle,
    '~/notes/bin/start.js': "#!/usr/bin/env node\nrequire('../lib/server.js');",
  });
  return ['node', world.path('~/notes/bin/start.js')];
}
