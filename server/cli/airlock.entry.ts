#!/usr/bin/env node
import { createRequire } from 'node:module';

// An agent waits for `hook` and `run` on every call, so they do not pay for loading the other commands, and
// none of those pays for the SDK that `mcp` needs.
const [command, first] = process.argv.slice(2);
const isQuick = ['hook', 'run', 'mcp'].includes(command ?? '') && first !== '--help' && first !== '-h';
createRequire(__filename)(isQuick ? `./${command}.js` : './cli.js');
