import { realpathSync } from 'node:fs';
import { parseArgs } from 'node:util';
import type { McpOpening } from '../protocol/mcp';
import { describeError } from '../support/errors';
import { findFolders } from '../support/folders';
import { newId } from '../support/ids';
import { serveTools } from './mcp-tools';
import { EXIT, say } from './output';

const options = {
  session: { type: 'string' },
  agent: { type: 'string' },
  workspace: { type: 'string' },
} as const;

function readArguments(args: string[]): McpOpening {
  try {
    const { session, agent, workspace = '.' } = parseArgs({ args, options }).values;
    const { ELECTRON_RUN_AS_NODE, ...env } = process.env as Record<string, string>;
    return { key: newId('mcp'), session, agent, cwd: realpathSync(workspace), env, umask: process.umask() };
  } catch (error) {
    say(`airlock mcp: ${describeError(error)}`);
    process.exit(EXIT.usage);
  }
}

serveTools(findFolders().state, readArguments(process.argv.slice(3))).then(
  () => process.exit(0),
  (error: unknown) => {
    say(`airlock mcp: ${describeError(error)}`);
    process.exit(EXIT.failed);
  },
);
