import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { HostKnowledge } from '../../host-knowledge';
import type { SandboxOptions } from '../../sandbox';
import { JavaSettings } from '../../user-setup/java-settings';
import { OverlayLayers } from '../overlay/layers';
import type { ViewOptions } from './view';

/** Fills a new folder with what every view is made from. `temporary` is the real folder that becomes /tmp. */
export function makeViewFolder(
  given: SandboxOptions,
  level: 'staged' | 'confined',
  knowledge: HostKnowledge,
  temporary: string,
): ViewOptions {
  const { folder, home } = given;
  for (const name of ['home', 'shm', 'empty', 'caches']) mkdirSync(join(folder, name), { recursive: true });
  writeFileSync(join(folder, 'unreadable'), '', { mode: 0 });
  writeFileSync(join(folder, 'blank'), '');
  const layers = level === 'staged' ? new OverlayLayers(folder) : null;
  return { ...given, knowledge, temporary, layers, java: new JavaSettings(folder, home) };
}
