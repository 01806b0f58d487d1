import { join } from 'node:path';
import { LRUCache } from 'lru-cache';
import * as z from 'zod';
import { StoredRecord } from '../../support/stored-record';
import { workspaceFolder } from '../trace-files';

const MAX_HOSTS = 2000;

const HOSTS = new StoredRecord({
  version: 1,
  schema: z.object({ hosts: z.array(z.string()) }),
  onDamage: 'forget',
});

/** The hosts that agents have tried in each workspace. */
export class KnownHosts {
  private readonly loaded = new LRUCache<string, string[]>({ max: 8 });

  constructor(private readonly state: string) {}

  /** Remembers the hosts, and gives those that were not known. */
  learn(workspace: string, hosts: string[]): string[] {
    if (hosts.length === 0) return [];
    const path = join(workspaceFolder(this.state, workspace), 'hosts.json');
    const known = this.loaded.get(workspace) ?? readHosts(path);
    const fresh = hosts.filter((host) => !known.includes(host));
    const all = [...known, ...fresh].slice(-MAX_HOSTS);
    this.loaded.set(workspace, all);
    if (fresh.length > 0) HOSTS.write(path, { hosts: all });
    return fresh;
  }
}

function readHosts(path: string): string[] {
  try {
    return HOSTS.read(path)?.hosts ?? [];
  } catch {
    // Whatever keeps the file from being read, starting again costs only alerts about hosts that were seen before.
    return [];
  }
}
