import { readFileSync } from 'node:fs';
import { join } from 'node:path';

/** Variables that say where packages come from. */
const VARIABLES =
  /^(npm_config_registry|YARN_(NPM_)?REGISTRY(_SERVER)?|(PIP|UV)_(EXTRA_)?INDEX_URL|PIP_TRUSTED_HOST|UV_DEFAULT_INDEX|GOPROXY|GOSUMDB)$/i;

/** Files of settings in the home folder, the lines that say the same, and how to point a tool at a copy of those. */
const SETTINGS = [
  {
    files: ['.npmrc'],
    line: /^[ \t]*(@[\w.-]+:)?registry[ \t]*=.*/gm,
    variable: 'NPM_CONFIG_USERCONFIG',
  },
  {
    files: ['.config/pip/pip.conf', '.pip/pip.conf'],
    line: /^\[[\w-]+\]|^((extra[-_])?index[-_]url|trusted[-_]host)[ \t]*[=:].*(\n[ \t]+\S.*)*/gim,
    variable: 'PIP_CONFIG_FILE',
  },
  { files: ['.config/go/env'], line: /^GO(PROXY|SUMDB)=.*/gm, variable: 'GOENV' },
];

const withoutLogin = (text: string): string => text.replace(/\/\/[^/\s]*@/g, '//');

function readSettings(path: string): string {
  try {
    return new TextDecoder().decode(readFileSync(path)).replaceAll('\r', '');
  } catch {
    return '';
  }
}

/** A sandbox has a home folder of its own, and would otherwise not know the user's registries. No login goes in. */
export function registryVariables(
  env: Record<string, string>,
  home: string,
  place: (text: string) => string,
): Record<string, string> {
  const variables = Object.entries(env).flatMap(([name, value]) =>
    VARIABLES.test(name) ? [[name, withoutLogin(value)]] : [],
  );
  for (const { files, line, variable } of SETTINGS) {
    const lines = files
      .map((file) => readSettings(join(home, file)).match(line))
      .find((found) => found?.some((text) => !text.startsWith('[')));
    if (lines) variables.push([variable, place(`${withoutLogin(lines.join('\n'))}\n`)]);
  }
  return Object.fromEntries(variables) as Record<string, string>;
}
