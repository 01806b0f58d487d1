import { join } from 'node:path';
import type { ListedHook } from '../common/other-hooks/listing';
import { hooksInFiles, pathsIn } from '../common/other-hooks/places';
import { GeminiSettings } from './settings';

/** Lists Gemini CLI's hooks in the order in which they count. The last one's arguments are used. */
export function geminiHooks(folder: string, project: string): ListedHook[] {
  const settings = new GeminiSettings(folder, project);
  const disabled = settings.all(({ hooksConfig }) => hooksConfig?.disabled).flatMap(({ value }) => value);
  return hooksInFiles([
    ...settings.all(() => true).map(({ source }) => source),
    ...pathsIn(join(folder, 'extensions')).map((root) => join(root, 'hooks', 'hooks.json')),
  ]).filter(({ name }) => name === undefined || !disabled.includes(name));
}
