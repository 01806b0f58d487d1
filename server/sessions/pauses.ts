import { lstatSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { unlessMissing } from '../support/errors';
import type { Folders } from '../support/folders';
import { fileNameFor } from '../support/ids';
import { readRecord, writeRecord } from '../support/records';

const FORMAT = 1;

export interface Pause {
  user: string;
  until: string;
}

/** The workspaces in which hooks give no opinion. A pause outlasts the daemon, which exits when idle. */
export class Pauses {
  constructor(private readonly folders: Folders) {}

  /** Whether there is a machine layer. One that is broken counts too. */
  get areForbidden(): boolean {
    return unlessMissing(() => lstatSync(this.folders.machinePolicy)) !== undefined;
  }

  /** One whose time has not run out, even if it is forbidden by now. A damaged record pauses nothing. */
  running(root: string): Pause | undefined {
    return this.read(this.pathOf(root));
  }

  /** The roots of the workspaces in which one is running. */
  everywhere(): string[] {
    const names = unlessMissing(() => readdirSync(this.folder)) ?? [];
    return names.flatMap((name) => this.read(join(this.folder, name))?.root ?? []);
  }

  inForce(root: string): Pause | undefined {
    const pause = this.running(root);
    return pause && !this.areForbidden ? pause : undefined;
  }

  start(root: string, pause: Pause): void {
    writeRecord(this.pathOf(root), FORMAT, { ...pause, root });
  }

  end(root: string): void {
    rmSync(this.pathOf(root), { force: true });
  }

  private read(path: string): (Pause & { root: string }) | undefined {
    try {
      const pause = readRecord<Pause & { root: string }>(path, FORMAT);
      return pause && Date.parse(pause.until) > Date.now() ? pause : undefined;
    } catch {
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
