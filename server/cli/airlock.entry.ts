#!/usr/bin/env node
import { statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { describeError } from '../support/errors';
import { EXIT, say } from './output';

// An agent waits for `hook` and `run` on every call, so they do not pay for loading the other commands, and
// none of those pays for the SDK that `mcp` needs.
const [command, first] = process.argv.slice(2);
const isQuick = ['hook', 'run', 'mcp'].includes(command ?? '') && first !== '--help' && first !== '-h';
const path = join(__dirname, isQuick ? `${command}.js` : 'cli.js');
/** Agents take status 0 or 1 from a hook for a yes, and 0 from a wrapper for a command that ran. */
const failure = command === 'run' ? EXIT.failed : EXIT.usage;

// `hook` and `run` set their own status once they have done their work, so a truncated bundle ends as a failure.
if (isQuick && command !== 'mcp') process.exitCode = failure;
try {
  if (statSync(path).size === 0) throw new Error('it is empty');
  createRequire(__filename)(path);
} catch (error) {
  say(
    `Airlock cannot load ${path}: ${describeError(error)}. Run \`airlock doctor\`, or install Airlock again.`,
  );
  process.exit(failure);
}
