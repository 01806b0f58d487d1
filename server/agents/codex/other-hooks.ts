import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse as parseToml } from 'smol-toml';
import { hooksListed, type ListedHook } from '../common/other-hooks/listing';
import { hooksInFiles, hooksInPlugin, pathsBelow } from '../common/other-hooks/places';

function inToml(source: string): ListedHook[] {
  try {
    const text = readFileSync(source, 'utf8');
    return text.includes('PreToolUse') ? hooksListed(source, parseToml(text)) : [];
  } catch {
    return [];
  }
}

export function codexHooks(folder: string, projects: string[]): ListedHook[] {
  const places = [...new Set(['/etc/codex', folder, ...projects.map((root) => join(root, '.codex'))])];
  return [
    ...hooksInFiles(places.map((place) => join(place, 'hooks.json'))),
    ...[...places.map((place) => join(place, 'config.toml')), '/etc/codex/requirements.toml'].flatMap(inToml),
    // By marketplace, plug-in and version.
    ...pathsBelow([join(folder, 'plugins', 'cache')], 3).flatMap((root) =>
      hooksInPlugin(root, '.codex-plugin'),
    ),
  ];
}
