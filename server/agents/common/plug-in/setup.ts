// Some agents run no hook lines, but load a program into their own process. Airlock owns that file whole. It is made of
// three parts: how to start Airlock's hook on this machine, the client that all plug-ins share, and the agent's own part.
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { CONFIRMED_STATUS } from '../../../protocol/transport/endpoint';
import { Refusal } from '../../../support/errors';
import type { AgentSetup } from '../setup/agent-setup';
import type { SettingsFile } from '../setup/settings-file';
// oxlint-disable-next-line import/default -- The bundler gives the file's text.
import client from './client.inline.mjs';

type PlugInSetup = Omit<AgentSetup, 'settingsPath' | 'isDetected' | 'obstacles' | 'serverSettings'>;

/** Like a hook line, it has the launcher's name in it, by which `uninstall` knows a file of Airlock's. */
const HEADING = '// Written by `airlock init`, and removed by `airlock uninstall`. It calls airlock-hook.';
const CLIENT_IMPORT = /^import .* from '.*\/client\.inline\.mjs';\n/m;
/** Sends the message on its standard input through the installed client. */
const TRIAL = `
const decoy = await new Response(process.stdin).json();
await exchange('before-tool', decoy).then(
  (reply) => console.log(JSON.stringify(reply)),
  (error) => (console.error(error.message), (process.exitCode = 2)),
);`;

/** Windows cannot start the launcher without a shell, so the plug-in starts Airlock's copy of itself there. */
export function hookCommand(
  launcher: string,
  agent: string,
  platform = process.platform,
): { words: string[]; env: Record<string, string> } {
  if (platform !== 'win32') return { words: [launcher, agent], env: {} };
  const state = dirname(dirname(launcher));
  return {
    words: [process.execPath, join(state, 'program', 'airlock.js'), 'hook', agent],
    env: { AIRLOCK_HOME: state, ELECTRON_RUN_AS_NODE: '1' },
  };
}

/** `program` is the agent's own part. `moreFacts` adds to HOOK what it must know of Airlock's state folder. */
export function plugInSetup(
  agent: string,
  program: string,
  moreFacts?: (state: string) => object,
): PlugInSetup {
  // An agent takes each export of the file for a plug-in.
  const code = `${client.replace(/^export /gm, '')}\n${program.replace(CLIENT_IMPORT, '')}`;
  const opening = (launcher: string): string =>
    `${HEADING}\nconst HOOK = {"launcher":${JSON.stringify(launcher)},`;
  // An editor may have saved the file with a byte-order mark or other line endings.
  const textOf = ({ text }: SettingsFile): string => text.replace(/^\ufeff/, '').replaceAll('\r\n', '\n');
  const hasHooks = (settings: SettingsFile): boolean => textOf(settings).startsWith(HEADING);
  return {
    hasHooks,
    hasAllHooks: (settings, launcher) =>
      textOf(settings).startsWith(opening(launcher)) && textOf(settings).endsWith(code),
    addHooks(settings, launcher) {
      if (!settings.isEmpty && !hasHooks(settings))
        throw new Refusal(`${settings.path} is not Airlock's plug-in. Give that file another name.`);
      const facts = {
        ...hookCommand(launcher, agent),
        confirmed: CONFIRMED_STATUS,
        ...moreFacts?.(dirname(dirname(launcher))),
      };
      settings.replace(`${opening(launcher)}${JSON.stringify(facts).slice(1)};\n${code}`);
    },
    removeHooks(settings) {
      if (hasHooks(settings)) settings.replace(null);
    },
    installedLines: () => [],
    plugInTrial: (settings) => textOf(settings) + TRIAL,
    denial: z.object({ stop: z.string() }),
  };
}
