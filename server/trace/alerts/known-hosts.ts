import { join } from 'node:path';
import { Recent } from '../../support/recent';
import { readRecord, writeRecord } from '../../support/records';
import { workspaceFolder } from '../trace-files';

const FORMAT = 1;
const MAX_HOSTS = 2000;

/** The hosts that agents have tried in each workspace. */
export class KnownHosts {
  private readonly loaded = new Recent<string, string[]>(8);

  constructor(private readonly state: string) {}

  /** Remembers the hosts, and gives those that were not known. */
  learn(workspace: string, hosts: string[]): string[] {
    if (hosts.length === 0) return [];
    const path = join(workspaceFolder(this.state, workspace), 'hosts.json');
    const known = this.loaded.get(workspace) ?? readHosts(path);
    const fresh = hosts.filter((host) => !known.includes(host));
    const all = [...known, ...fresh].slice(-MAX_HOSTS);
    this.loaded.set(workspace, all);
    if (fresh.length > 0) writeRecord(path, FORMAT, { hosts: all });
    return fresh;
  }
}

function readHosts(path: string): string[] {
  try {
    return readRecord<{ hosts: string[] }>(path, FORMAT)?.hosts ?? [];
  } catch {
    // Starting again costs only alerts about hosts that were seen before.
    return [];
  }
}
