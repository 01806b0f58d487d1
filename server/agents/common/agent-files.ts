import * as z from 'zod';
import { readJson } from '../../support/json';

const table = z.record(z.string(), z.unknown());

/** Reads an agent's own settings, which may have comments. Gives an empty object where there are none. */
export function readAgentFile(path: string): Record<string, unknown> {
  return table.safeParse(readJson(path)).data ?? {};
}

export function serversIn(path: string): string[] {
  const settings = readAgentFile(path);
  return Object.keys(table.safeParse(settings.mcpServers ?? settings.servers ?? settings).data ?? {});
}
