import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Level } from '../protocol/decision';
import { HostSandbox } from '../sandbox/host/host-sandbox';
import { openSandbox } from '../sandbox/open';
import type { Sandbox, SandboxOptions } from '../sandbox/sandbox';
import { describeError } from '../support/errors';

/** Where a session's commands run: one sandbox for each level that it has used, and one for `host` commands. */
export class Sandboxes {
  private readonly open = new Map<Level | 'host', Sandbox>();

  constructor(private readonly options: SandboxOptions) {}

  get inUse(): boolean {
    return this.open.size > 0;
  }

  /** Whether a confined process may be running. */
  get busy(): boolean {
    return [...this.open.values()].some(({ level, busy = true }) => level !== 'checked' && busy);
  }

  at(place: Level | 'host'): Sandbox {
    const sandbox =
      this.open.get(place) ??
      (place === 'host'
        ? new HostSandbox(
            { ...this.options, folder: join(this.options.folder, 'host') },
            { inheritEnv: true },
          )
        : openSandbox(place, this.options));
    this.open.set(place, sandbox);
    return sandbox;
  }

  async close(): Promise<string[]> {
    const problems: string[] = [];
    const failed = (error: unknown): string[] => [describeError(error)];
    for (const sandbox of this.open.values()) problems.push(...(await sandbox.close().catch(failed)));
    this.open.clear();
    await rm(this.options.folder, { recursive: true, force: true }).catch((error) =>
      problems.push(...failed(error)),
    );
    return problems;
  }
}
