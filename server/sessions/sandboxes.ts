import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Level } from '../protocol/decision';
import type { HostKnowledge } from '../sandbox/host-knowledge';
import { HostSandbox } from '../sandbox/host/host-sandbox';
import { mountPoints } from '../sandbox/mounts';
import { openSandbox } from '../sandbox/open';
import type { Sandbox, SandboxOptions } from '../sandbox/sandbox';
import { describeError, Refusal } from '../support/errors';
import { isWithin } from '../support/paths';
import { Attachments } from './attachments';

/** What a sandbox's teardown looks for afterwards. */
export const CHECKED_AT_TEARDOWN = ['processes', 'mounts', 'temporary files'];

/** What is left of a sandbox that should be gone. */
export function remainsIn(folder: string): string[] {
  return [
    mountPoints().some((point) => isWithin(folder, point)) && `Something is still mounted in ${folder}.`,
    existsSync(folder) && `Temporary files remain in ${folder}.`,
  ].filter((problem) => problem !== false);
}

/** Where a session's commands run: one sandbox for each level that it has used, and one for `host` commands. */
export class Sandboxes {
  /** The sessions that share them. */
  readonly users = new Set<string>();
  /** State that lives as long as the sandboxes, such as their proxies. */
  readonly attachments = new Attachments();
  private readonly open = new Map<Level | 'host', Sandbox>();
  private readonly closing = new AbortController();

  constructor(
    private readonly options: SandboxOptions,
    readonly knowledge: HostKnowledge,
  ) {}

  get folder(): string {
    return this.options.folder;
  }

  get closed(): AbortSignal {
    return this.closing.signal;
  }

  /** Whether a confined process may be running. */
  get busy(): boolean {
    return [...this.open.values()].some(({ level, busy = true }) => level !== 'checked' && busy);
  }

  at(place: Level | 'host'): Sandbox {
    if (this.closed.aborted) throw new Refusal('This session has ended.');
    const sandbox =
      this.open.get(place) ??
      (place === 'host'
        ? new HostSandbox({ ...this.options, folder: join(this.folder, 'host') }, { inheritEnv: true })
        : openSandbox(place, this.options, this.knowledge));
    this.open.set(place, sandbox);
    return sandbox;
  }

  /** Kills the processes of one session or subagent. */
  stop(owner: string): void {
    for (const sandbox of this.open.values()) sandbox.stop?.(owner);
  }

  /** The sandboxes are closed as their last session leaves. Returns what could not be cleaned up, or null where they stay. */
  async leave(session: string): Promise<string[] | null> {
    this.users.delete(session);
    if (this.users.size > 0) return null;
    this.closing.abort();
    const problems: string[] = [];
    const failed = (error: unknown): string[] => [describeError(error)];
    for (const sandbox of this.open.values()) problems.push(...(await sandbox.close().catch(failed)));
    this.open.clear();
    await rm(this.folder, { recursive: true, force: true }).catch((error) => problems.push(...failed(error)));
    return [...problems, ...remainsIn(this.folder)];
  }
}
