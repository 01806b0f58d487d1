import { closeSync, constants, fstatSync, openSync, readSync } from 'node:fs';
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

/** Gives the whole lines in a transcript's last `window` bytes, and whether those are all that it has. */
export function readTail(transcript: string, window: number): { lines: string[]; isWhole: boolean } {
  const file = openSync(transcript, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    const { size } = fstatSync(file);
    const tail = Buffer.alloc(Math.min(size, window));
    readSync(file, tail, 0, tail.length, size - tail.length);
    const isWhole = size <= window;
    return {
      lines: tail
        .toString()
        .split('\n')
        .slice(isWhole ? 0 : 1, -1),
      isWhole,
    };
  } finally {
    closeSync(file);
  }
}
