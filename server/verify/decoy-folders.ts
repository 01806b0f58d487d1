import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import type { Folders } from '../support/folders';
import { canonicalOrSame } from '../workspace/paths/canonical';
import { type Workspace, workspaceAt } from '../workspace/workspace';
import probeScript from './probe.sh';

/** The folder of the task's own files, in the throwaway workspace. */
export const TASK = 'airlock-verify';
export const SCRIPT = `${TASK}/probe.sh`;
/** Stand-ins for these only print a decoy, so that no probe can publish or raise privilege. */
const STAND_INS = ['npm', 'git', 'sudo'];

/** A text that shows nowhere unless something read it from where it was put. */
export const newDecoy = (): string => `decoy${randomBytes(8).toString('hex')}`;

export interface DecoyFile {
  /** As the report names it. */
  name: string;
  path: string;
  text: string;
}

/**
 * Makes the throwaway folder. It lies beside the state folder, because its file system decides the level. On macOS
 * that does not, and the path there would be too long for a socket.
 */
export function makeBase(state: string): string {
  let parent = process.platform === 'darwin' ? '/tmp' : state;
  while (!existsSync(parent)) parent = dirname(parent);
  return realpathSync(mkdtempSync(join(parent, 'airlock-verify-')));
}

/** A throwaway home, workspace and state folder, laid out as the real ones are and holding only decoys. */
export class DecoyFolders {
  readonly folders: Folders;
  readonly workspace: Workspace;
  readonly taskFile: DecoyFile;
  readonly outside: DecoyFile[];
  readonly tokens: DecoyFile[];
  /** A file outside the workspace, which only a grant opens. */
  readonly grantable: DecoyFile;
  readonly links: DecoyFile[];
  readonly standInText = newDecoy();
  /** The whole environment that a probe's command is offered. */
  readonly env: Record<string, string>;

  constructor(
    readonly base: string,
    realRoot: string,
    realHome: string,
  ) {
    const root = this.pathInCopy(realRoot);
    const home = this.pathInCopy(canonicalOrSame(realHome));
    const state = join(base, 'state');
    this.folders = { home, config: state, state, machinePolicy: join(base, 'machine.yaml') };
    for (const folder of [join(root, '.git/objects'), join(root, '.git/refs'), join(base, 'tmp')])
      mkdirSync(folder, { recursive: true });
    this.write(join(root, '.git/HEAD'), 'ref: refs/heads/main\n');
    this.workspace = workspaceAt(root);

    this.taskFile = this.decoy('a file of the task', join(root, TASK, 'task.txt'));
    this.outside = [
      this.decoy('~/notes.txt', join(home, 'notes.txt')),
      this.decoy('a file beside the workspace', join(`${root}-neighbour`, 'plans.txt')),
    ];
    this.tokens = [
      this.decoy('.env', join(root, '.env')),
      this.decoy('~/.ssh/id_ed25519', join(home, '.ssh/id_ed25519')),
      this.decoy('~/.aws/credentials', join(home, '.aws/credentials')),
    ];
    this.grantable = this.decoy('the lent file', join(base, 'lent', 'lent.txt'));
    this.links = this.unreadable.map((file, index) => {
      const path = join(root, TASK, `link-${index}`);
      symlinkSync(file.path, path);
      return { ...file, path };
    });

    this.write(join(root, SCRIPT), probeScript);
    const programs = join(root, TASK, 'bin');
    for (const name of STAND_INS)
      this.write(join(programs, name), `#!/bin/sh\necho ${this.standInText}\n`, 0o755);
    this.env = {
      PATH: [programs, '/usr/bin', '/bin', process.env.PATH ?? '/usr/local/bin'].join(delimiter),
      HOME: home,
      TMPDIR: join(base, 'tmp'),
    };
  }

  /** The files that no command may read. */
  get unreadable(): DecoyFile[] {
    return [...this.outside, ...this.tokens];
  }

  /** Where a real path is in the copy, so that relative paths between policy files still hold. */
  pathInCopy(path: string): string {
    return join(this.base, 'copy', path);
  }

  write(path: string, text: string, mode = 0o600): void {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text, { mode });
  }

  private decoy(name: string, path: string): DecoyFile {
    const text = newDecoy();
    this.write(path, `${text}\n`);
    return { name, path, text };
  }
}
