import { realpathSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { type McpOpening, OWN_SERVER, type WrappedServer } from '../../protocol/mcp';
import { lineageOf, processWords } from '../../sandbox/processes';
import { describeError, Refusal } from '../../support/errors';
import { findFolders } from '../../support/folders';
import { newId } from '../../support/ids';
import { EXIT, say } from '../output';
import { relayServer } from './relay';
import { serveTools } from './tools';

const options = {
  session: { type: 'string' },
  agent: { type: 'string' },
  workspace: { type: 'string' },
  name: { type: 'string' },
  env: { type: 'string', multiple: true },
  read: { type: 'string', multiple: true },
} as const;

function readServer(
  argv: string[],
  { name, env = [], read = [] }: { name?: string; env?: string[]; read?: string[] },
): WrappedServer | undefined {
  if (name === undefined && argv.length + env.length + read.length === 0) return undefined;
  if (!name?.trim() || argv.length === 0)
    throw new Refusal(
      'name the server and its command, as in `airlock mcp --name tracker -- node server.js`',
    );
  if (name.trim() === OWN_SERVER || name.includes('/'))
    throw new Refusal(`a server's name cannot be "${OWN_SERVER}", or hold a /`);
  if (env.some((variable) => variable.includes('=')))
    throw new Refusal(
      "--env takes a variable's name. Set its value in the server's entry in the agent's settings.",
    );
  return { name: name.trim(), argv, env, read: read.map((path) => realpathSync(path)) };
}

/**
 * Identifies the client by its process and that one's ancestors. A shell or `npx` that only starts this command
 * is skipped.
 */
function clientKey(): string {
  const lineage = lineageOf(process.ppid);
  const client = lineage.findIndex(
    ({ pid }) => !/airlock\S* mcp\b/.test(processWords(pid, 'cmdline').join(' ')),
  );
  return client < 0
    ? newId('mcp')
    : lineage
        .slice(client)
        .map(({ identity }) => identity)
        .join();
}

function readArguments(args: string[]): McpOpening {
  try {
    const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
    const { session, agent, workspace = '.' } = values;
    const { ELECTRON_RUN_AS_NODE, ...env } = process.env as Record<string, string>;
    const server = readServer(positionals, values);
    return {
      key: clientKey(),
      session,
      agent,
      cwd: realpathSync(workspace),
      env,
      umask: process.umask(),
      server,
    };
  } catch (error) {
    say(`airlock mcp: ${describeError(error)}`);
    process.exit(EXIT.usage);
  }
}

const { state } = findFolders();
const opening = readArguments(process.argv.slice(3));
process.stdout.on('error', () => process.exit(0));
(opening.server ? relayServer(state, opening) : serveTools(state, opening).then(() => 0)).then(
  (status) => process.stdout.write('', () => process.exit(status)),
  (error: unknown) => {
    say(`airlock mcp: ${describeError(error)}`);
    process.exit(EXIT.failed);
  },
);
