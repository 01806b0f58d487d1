import { lstatSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { unlessMissing } from '../support/errors';
import type { Folders } from '../support/folders';
import { fileNameFor } from '../support/ids';
import { StoredRecord } from '../support/stored-record';

const pauseRecord = new StoredRecord({
  version: 1,
  schema: z.object({ user: z.string(), until: z.string(), root: z.string() }),
  onDamage: 'forget',
});

export interface Pause {
  user: string;
  until: string;
}

/** The workspaces in which hooks give no opinion. A pause outlasts the daemon, which exits when idle. */
export class Pauses {
  constructor(private readonly folders: Folders) {}

  /** A machine layer of policy forbids pauses, even one that is broken. */
  get areForbidden(): boolean {
    return unlessMissing(() => lstatSync(this.folders.machinePolicy)) !== undefined;
  }

  /** The pause whose time has not run out, even if pauses are forbidden by now. A damaged record pauses nothing. */
  running(root: string): Pause | undefined {
    return this.read(this.pathOf(root));
  }

  /** The roots of the workspaces in which a pause is running. */
  everywhere(): string[] {
    const names = unlessMissing(() => readdirSync(this.folder)) ?? [];
    return names.flatMap((name) => this.read(join(this.folder, name))?.root ?? []);
  }

  inForce(root: string): Pause | undefined {
    const pause = this.running(root);
    return pause && !this.areForbidden ? pause : undefined;
  }

  start(root: string, pause: Pause): void {
    pauseRecord.write(this.pathOf(root), { ...pause, root });
  }

  end(root: string): void {
    rmSync(this.pathOf(root), { force: true });
  }

  private read(path: string): (Pause & { root: string }) | undefined {
    try {
      const pause = pauseRecord.read(path);
      return pause && Date.parse(pause.until) > Date.now() ? pause : undefined;
    } catch {
      // A record that cannot be read for any other reason pauses nothing either.
      return undefined;
    }
  }

  private get folder(): string {
    return join(this.folders.state, 'pauses');
  }

  private pathOf(root: string): string {
    return join(this.folder, `${fileNameFor(root)}.json`);
  }
}
