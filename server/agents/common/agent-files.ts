import * as z from 'zod';
import { readJson } from '../../support/json';

const table = z.record(z.string(), z.unknown());

/** An agent's own settings, which may have comments; empty where there are none. */
export function readAgentFile(path: string): Record<string, unknown> {
  return table.safeParse(readJson(path)).data ?? {};
}

export function serversIn(path: string): string[] {
  const settings = readAgentFile(path);
  return Object.keys(table.safeParse(settings.mcpServers ?? settings.servers ?? settings).data ?? {});
}
