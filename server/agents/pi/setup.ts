import { existsSync } from 'node:fs';
import { join } from 'node:path';
import micromatch from 'micromatch';
import * as z from 'zod';
import type { Problem } from '../../protocol/status';
import { readAgentFile } from '../common/agent-files';
import { plugInSetup } from '../common/plug-in/setup';
import { type AgentSetup, switchedOff } from '../common/setup/agent-setup';
import program from './plug-in.inline.mjs';
import { AGENT, piFolder } from './settings';

const NAME = 'airlock.js';
const PLUG_IN = `extensions/${NAME}`;

/** `pi config` switches an extension off by listing its path after a `-`. After a `!` comes a glob. */
function exclusionsIn(folder: string): Problem[] {
  const path = join(folder, 'settings.json');
  const spellings = [NAME, PLUG_IN, join(folder, PLUG_IN)];
  return z
    .array(z.string())
    .catch([])
    .parse(readAgentFile(path).extensions)
    .filter((entry) => /^[-!]./.test(entry) && micromatch.some(spellings, entry.slice(1), { dot: true }))
    .map((entry) => switchedOff(entry, path));
}

export const setup: AgentSetup = {
  settingsPath: ({ home }) => join(piFolder(home), PLUG_IN),
  // Other programs are called `pi` too, so PATH shows nothing.
  isDetected: ({ home }) => existsSync(piFolder(home)),
  ...plugInSetup(AGENT, program),
  obstacles: ({ home }) => exclusionsIn(piFolder(home)),
  serverSettings: () => [],
};
