import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Mutex } from 'async-mutex';
import { fileNameFor, newId } from '../../../support/ids';
import { runProgram } from '../../files';
import { setupEnvironment } from '../../programs';
import type { SandboxOptions } from '../../sandbox';
import { type Cache, findCaches, toolFolders } from '../../user-setup/caches';
import { cacheView, type OverlayLayers } from '../overlay/layers';
import type { SessionNamespaces } from '../session-namespaces';
import { layerObstacles } from './roots';
import { oneLine } from '../../../support/text';

/** A cache, and what to mount in its place. */
export interface LentCache extends Cache {
  source: string;
  isReadOnly: boolean;
}

/** Mounts each of the user's caches once, among the session's mounts, so that its commands share what they add. */
export class LentCaches {
  private readonly byVariables = new Map<string, LentCache[]>();
  private readonly prepared = new Set<string>();
  private readonly oneAtATime = new Mutex();

  /** `layers` is null where there are no overlays. */
  constructor(
    private readonly options: SandboxOptions,
    private readonly session: SessionNamespaces,
    private readonly layers: OverlayLayers | null,
    private readonly tell: (note: string) => void,
  ) {}

  /** The caches for a command with the variables `env`. Await it before the command takes its copy of the mounts. */
  lend(env: Record<string, string>): Promise<LentCache[]> {
    return this.oneAtATime.runExclusive(async () => {
      const key = fileNameFor(JSON.stringify(toolFolders(env)));
      const caches = this.byVariables.get(key) ?? (await this.prepare(findCaches(this.options, env)));
      this.byVariables.set(key, caches);
      return caches;
    });
  }

  private async prepare(found: Cache[]): Promise<LentCache[]> {
    const { layers } = this;
    const { folder } = this.options;
    const obstacleIn = layerObstacles(folder);
    const lent: LentCache[] = [];
    let fstab = '';
    for (const cache of found) {
      const { real, hidden, withoutOverlay } = cache;
      const hasOverlay = layers !== null && !obstacleIn(real);
      if (!hasOverlay && withoutOverlay !== 'empty') {
        if (withoutOverlay === 'read-only' && hidden.length === 0 && !obstacleIn(real))
          lent.push({ ...cache, source: real, isReadOnly: true });
        continue;
      }
      const source = join(folder, cacheView(real));
      lent.push({ ...cache, source, isReadOnly: false });
      if (this.prepared.has(real)) continue;
      this.prepared.add(real);
      mkdirSync(source);
      if (hasOverlay) fstab += await layers.cacheMount(real, hidden);
    }
    if (fstab) await this.mount(fstab);
    return lent;
  }

  private async mount(fstab: string): Promise<void> {
    const file = join(this.options.folder, newId('fstab'));
    writeFileSync(file, fstab);
    const words = [...(await this.session.joinArguments()), '--wd', 'mount', '-n', '-a', '-T', file];
    await runProgram('nsenter', words, { cwd: '/', env: setupEnvironment() }).catch(
      (error: Error & { stderr?: string }) => {
        const cause = oneLine(error.stderr?.trim() || error.message, 400);
        this.tell(`A cache of the user's could not be mounted, so it starts empty: ${cause}`);
      },
    );
  }
}
