import { readFileSync } from 'node:fs';
import { parse } from 'jsonc-parser';
import * as z from 'zod';
import { unlessMissing } from '../../support/errors';

const table = z.record(z.string(), z.unknown());

/** An agent's own settings, which may have comments; empty where there are none. */
export function readAgentFile(path: string): Record<string, unknown> {
  const text = unlessMissing(() => new TextDecoder().decode(readFileSync(path))) ?? '';
  return table.safeParse(parse(text)).data ?? {};
}

export function serversIn(path: string): string[] {
  const settings = readAgentFile(path);
  return Object.keys(table.safeParse(settings.mcpServers ?? settings.servers ?? settings).data ?? {});
}
