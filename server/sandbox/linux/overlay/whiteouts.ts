import { linkSync } from 'node:fs';
import { join } from 'node:path';
import { errorCode } from '../../../support/errors';
import { newId } from '../../../support/ids';
import { runProgram, tryLstat } from '../../files';
import { setupEnvironment } from '../../programs';

/** Node cannot make a device, so whiteouts are links to one, until the file system allows it no more. */
export class Whiteouts {
  private source: Promise<string> | undefined;

  /** `folder` takes the device, and is on the same file system as the layers. */
  constructor(private readonly folder: string) {}

  async add(path: string): Promise<void> {
    try {
      linkSync(await (this.source ??= this.make('whiteout')), path);
    } catch (error) {
      this.source = errorCode(error) === 'EMLINK' ? this.make(newId('whiteout')) : undefined;
      if (!this.source) throw error;
      await this.add(path);
    }
  }

  private async make(name: string): Promise<string> {
    const path = join(this.folder, name);
    if (!tryLstat(path)) await runProgram('mknod', [path, 'c', '0', '0'], { env: setupEnvironment() });
    return path;
  }
}
