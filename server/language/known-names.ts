// Gathers what exists on this machine, for the lints that compare a rule's names with it.
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { acceptedTools } from '../gate/mcp/definition-record';
import type { KnownTools } from '../policy/lints/lint';
import { WorkspaceFiles } from '../policy/lints/idle/workspace-files';
import { BY_PRODUCT_FOLDERS } from '../protocol/dependency-folders';

/** The folders nearest to the root are listed first, until they hold this many entries. */
const MOST_ENTRIES = 50_000;

/** Git's list would not do, since what a policy denies is often what git ignores. */
export async function listWorkspace(root: string): Promise<WorkspaceFiles> {
  const folders = new Map<string, Map<string, boolean>>();
  const pending = [''];
  let seen = 0;
  for (const folder of pending) {
    if (seen > MOST_ENTRIES) break;
    const entries = await readdir(join(root, folder), { withFileTypes: true }).catch(() => null);
    if (!entries) continue;
    seen += entries.length;
    const names = new Map(entries.map((entry) => [entry.name.normalize('NFC'), !entry.isFile()]));
    folders.set(folder.normalize('NFC'), names);
    for (const entry of entries) {
      if (entry.isDirectory() && !BY_PRODUCT_FOLDERS.includes(entry.name))
        pending.push(folder === '' ? entry.name : `${folder}/${entry.name}`);
    }
  }
  return new WorkspaceFiles(folders);
}

const withArguments = z.object({
  inputSchema: z.object({ properties: z.record(z.string(), z.unknown()) }),
});

function argumentsOf(definition: string): string[] | null {
  try {
    return Object.keys(withArguments.parse(JSON.parse(definition)).inputSchema.properties);
  } catch {
    // The text is for people, and is no JSON where hidden characters were spelled out in it.
    return null;
  }
}

export function knownTools(state: string, repository: string): KnownTools {
  return new Map(
    [...acceptedTools(state, repository)].map(([server, tools]) => [
      server,
      new Map(tools.map(({ name, text }) => [name, argumentsOf(text)])),
    ]),
  );
}
