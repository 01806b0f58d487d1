// What the daemon knows to be secret, workspace by workspace, and only in memory. Output filters, traces and
// wrapped MCP servers all ask here. A value stays after its session or its rule has gone.

import { LRUCache } from 'lru-cache';
import type { SecretSpec } from '../../policy-schema/schema';
import { FileStamps } from '../config/files';
import { URL_SPELLINGS } from '../egress/swap';
import type { Policy } from '../policy/policy';
import { ifReachable, tryLstat } from '../sandbox/files';
import { expandHome } from '../support/paths';
import { bytesOf, readEntry } from '../workspace/files/entries';
import { CommittedContent } from './committed/committed';
import { SecretDestinations } from './destinations';
import { readSecret } from './sources';
import { decodeText, secretsIn } from './values';

/** What is read from git can be read again, so it is kept only for the workspaces that were used last. */
const CACHED_WORKSPACES = 8;
const CACHED_DESTINATIONS = 500;

/** The largest hidden working file that is searched for secrets to keep out of a command's output. */
const MAX_SEARCHED_BYTES = 256 * 1024;

interface FileSecrets {
  stamp: string;
  secrets: Map<string, string>;
}

function secretsOfFile(path: string): Map<string, string> {
  const bytes = ifReachable(() => {
    const entry = readEntry(path);
    return entry?.type === 'file' ? bytesOf(entry) : undefined;
  });
  const text = bytes ? decodeText(bytes) : '';
  return secretsIn(text.includes('\0') ? '' : text);
}

export class WorkspaceSecrets {
  /** The secrets of files that a `reveal` rule showed to a command, each with what stands there instead. */
  readonly revealed = new Map<string, string>();
  private readonly knownValues = new Set<string>();
  private files = new Map<string, FileSecrets>();
  private lastRead: { policy: Policy; stamps: FileStamps } | undefined;
  private readonly destinations = new LRUCache<string, SecretDestinations>({ max: CACHED_DESTINATIONS });

  constructor(
    private readonly home: string,
    /** Gives what git holds of the workspace's hidden files. */
    readonly committed: () => CommittedContent,
  ) {}

  destinationsOf({ net }: SecretSpec): SecretDestinations {
    const key = JSON.stringify(net);
    const destinations = this.destinations.get(key) ?? new SecretDestinations(net);
    this.destinations.set(key, destinations);
    return destinations;
  }

  /** Keeps a value out of traces from now on. */
  add(value: string | undefined): void {
    if (value) this.knownValues.add(value);
  }

  /** Learns the secrets of files that a command is about to be shown. */
  reveal(paths: string[]): void {
    for (const [secret, shown] of paths.flatMap((path) => [...secretsOfFile(path)])) {
      this.revealed.set(secret, shown);
      this.add(secret);
    }
  }

  /** The secrets of these hidden files. Each is read again only once it has changed. */
  secretsOfFiles(paths: string[]): [string, string][] {
    const files = paths.flatMap((path): [string, FileSecrets][] => {
      const stats = tryLstat(path);
      if (!stats?.isFile() || stats.size > MAX_SEARCHED_BYTES) return [];
      const stamp = `${stats.ino} ${stats.ctimeMs} ${stats.size}`;
      const known = this.files.get(path);
      return [[path, known?.stamp === stamp ? known : { stamp, secrets: secretsOfFile(path) }]];
    });
    this.files = new Map(files);
    return files.flatMap(([, { secrets }]) => [...secrets]);
  }

  /** Learns the policy's secrets in a caller's environment, before anything of its call is recorded. */
  learnFromPolicy(policy: Policy, env: Record<string, string>): void {
    for (const spec of policy.secrets) this.add(readSecret(spec, env, this.home));
  }

  /** The values that traces must leave out. Every append asks, so a secret's file is read only once it has changed. */
  values(policy: Policy): string[] {
    if (this.lastRead?.policy !== policy || !this.lastRead.stamps.areCurrent()) {
      const stamps = new FileStamps();
      for (const file of policy.secrets.flatMap(({ from }) => from.file ?? []))
        stamps.add(expandHome(file, this.home));
      this.lastRead = { policy, stamps };
      this.learnFromPolicy(policy, {});
    }
    return [...this.knownValues].flatMap((value) => [value, ...URL_SPELLINGS.map((spell) => spell(value))]);
  }
}

export class SecretStore {
  private readonly workspaces = new Map<string, WorkspaceSecrets>();
  private readonly committed = new LRUCache<string, CommittedContent>({ max: CACHED_WORKSPACES });

  constructor(private readonly home: string) {}

  of(root: string): WorkspaceSecrets {
    const secrets =
      this.workspaces.get(root) ?? new WorkspaceSecrets(this.home, () => this.committedIn(root));
    this.workspaces.set(root, secrets);
    return secrets;
  }

  private committedIn(root: string): CommittedContent {
    const content = this.committed.get(root) ?? new CommittedContent(root, this.home);
    this.committed.set(root, content);
    return content;
  }
}
