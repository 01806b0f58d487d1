// The stored tool definitions of wrapped servers. This is apart from their review, so that the lints can read them
// without loading the gate.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { unlessMissing } from '../../support/errors';
import { fileNameFor } from '../../support/ids';
import { DamagedRecord, StoredRecord } from '../../support/stored-record';

const fingerprintSchema = z.object({
  name: z.string(),
  hash: z.string(),
  /** The definition as a review's diff shows it. */
  text: z.string(),
});
export type Fingerprint = z.output<typeof fingerprintSchema>;

/** To forget a damaged record would accept whatever the server now says, so it is refused. */
export const acceptedRecord = new StoredRecord({
  version: 1,
  schema: z.object({ server: z.string(), tools: z.array(fingerprintSchema) }),
  onDamage: 'refuse',
});

export function definitionsPath(state: string, repository: string, server: string): string {
  return join(state, 'mcp-pins', `${fileNameFor(`${repository}\n${server}`)}.json`);
}

/** Returns the accepted tools of each server that has been used in a repository. A damaged record is left out. */
export function acceptedTools(state: string, repository: string): Map<string, Fingerprint[]> {
  const folder = join(state, 'mcp-pins');
  const servers = new Map<string, Fingerprint[]>();
  for (const name of unlessMissing(() => readdirSync(folder)) ?? []) {
    const path = join(folder, name);
    try {
      const record = name.endsWith('.json') ? acceptedRecord.read(path) : undefined;
      if (record?.tools.length && path === definitionsPath(state, repository, record.server))
        servers.set(record.server, record.tools);
    } catch (error) {
      if (!(error instanceof DamagedRecord)) throw error;
    }
  }
  return servers;
}
