import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { textHoldsCredential } from '../../sandbox/user-setup/credentials';
import { looksRandom } from '../../secrets/values';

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
  {
    files: ['.config/go/env'],
    line: /^(GO(PROXY|SUMDB|PRIVATE|NOPROXY|NOSUMDB|TOOLCHAIN|FLAGS|EXPERIMENT)|CGO_ENABLED)=.*/gm,
    variable: 'GOENV',
  },
];

const UV_SETTINGS = '.config/uv/uv.toml';
const MAVEN_SETTINGS = '.m2/settings.xml';

/** This stands where a token was, so that a tool fails at the user's registry, and does not turn to a public one. */
const NO_TOKEN = 'airlock-withheld';

/** The host and the path of a URL, between its login and its query. */
const URL_PARTS = /\/\/(?:[^/\s]*@)?([^/\s?#,|"']*)([^\s?#,|"']*)(?:[?#][^\s,|"']*)?/g;

/** Some registries take their token as a part of the path. One that is a secret of the policy gets its placeholder. */
function withoutLogin(text: string, disguises: Map<string, string>): string {
  return text.replace(URL_PARTS, (_url, host: string, path: string) => {
    const names = path
      .split('/')
      .map(
        (name, at, all) => disguises.get(name) ?? (isToken(name, all[at - 1], all[at + 1]) ? NO_TOKEN : name),
      );
    return `//${host}${names.join('/')}`;
  });
}

function isToken(name: string, before = '', after = ''): boolean {
  // Azure names a project and its feed by ids, which open nothing.
  if (before === '_packaging' || after === '_packaging') return false;
  if (name !== '' && /^(t|tokens?|auth|key)$/i.test(before)) return true;
  const isMixed = name.length >= 16 && [/[a-z]/, /[A-Z]/, /\d/].every((kind) => kind.test(name));
  return isMixed || looksRandom(name) || /(^|[_-])(tok(en)?|secret)[_-]?[\w-]*\d/i.test(name);
}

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
  disguises = new Map<string, string>(),
): Record<string, string> {
  const variables = Object.entries(env).flatMap(([name, value]) =>
    VARIABLES.test(name) ? [[name, withoutLogin(value, disguises)]] : [],
  );
  for (const { files, line, variable } of SETTINGS) {
    const lines = files
      .map((file) => readSettings(join(home, file)).match(line))
      .find((found) => found?.some((text) => !text.startsWith('[')));
    if (lines) variables.push([variable, place(`${withoutLogin(lines.join('\n'), disguises)}\n`)]);
  }
  return Object.fromEntries(variables) as Record<string, string>;
}

/** The settings of tools that look for them only in the home folder, by their paths there. No login goes in. */
export function registryFiles(home: string, disguises: Map<string, string>): Record<string, string> {
  const uv = readSettings(join(home, UV_SETTINGS))
    .split('\n')
    .map((line) => withoutLogin(line, disguises))
    .filter((line) => !/^\s*(#|$)/.test(line) && !textHoldsCredential(line.replace(URL_PARTS, '')));
  const maven = readSettings(join(home, MAVEN_SETTINGS)).replace(/<!--[^]*?-->/g, '');
  const mirrors = [...maven.matchAll(/<mirror>([^]*?)<\/mirror>/g)].map(([, mirror = '']) => {
    const fields = [...mirror.matchAll(/<(id|mirrorOf|url|blocked)>([^<]*)</g)];
    return `<mirror>${fields.map(([, name, text = '']) => `<${name}>${withoutLogin(text, disguises)}</${name}>`).join('')}</mirror>`;
  });
  return {
    ...(uv.length > 0 && { [UV_SETTINGS]: `${uv.join('\n')}\n` }),
    ...(mirrors.length > 0 && {
      [MAVEN_SETTINGS]: `<settings><mirrors>${mirrors.join('')}</mirrors></settings>\n`,
    }),
  };
}

/** The hosts of the user's own registries. No command chose these names, so looking one up carries nothing out. */
export function registryHosts(env: Record<string, string>, home: string): string[] {
  const settings = [registryVariables(env, home, (text) => text), registryFiles(home, new Map())]
    .flatMap(Object.values)
    .join('\n');
  return [...settings.matchAll(/\/\/([\w.-]+)/g)].map(([, host = '']) => host.toLowerCase());
}

/** Gives what to tell the agent, from the end of a failed command's output. */
export function registryAdvice(failure: string): string[] {
  const advice = `The registry's URL holds a token, and commands get \`${NO_TOKEN}\` in its place. The user can lend it by adding it to \`secrets\` in their own policy, with that registry's host as its \`net\`.`;
  return failure.includes(NO_TOKEN) ? [advice] : [];
}
