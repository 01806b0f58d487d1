// The user's caches of packages, compilers, browsers and hooks are lent to a session, so that it does not download
// or build everything again. Each is the lower layer of an overlay whose writes are thrown away with the session,
// so a command cannot poison what the user later runs outside.

import { readdirSync, readFileSync, realpathSync } from 'node:fs';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import { expandHome } from '../../support/paths';
import { ifReachable, tryLstat } from '../files';
import type { SandboxOptions } from '../sandbox';
import { isCredentialOfTool } from './credentials';
import { generalFolderTest } from './general-folders';

type Variables = Record<string, string>;

export interface Cache {
  /** Where tools look for it. */
  path: string;
  real: string;
  /** Settings files at its top that hold a credential. */
  hidden: string[];
  /** What stands in its place where there is no overlay: the cache read-only, an empty folder, or nothing. */
  withoutOverlay: 'read-only' | 'empty' | 'absent';
}

/** Variables that move a tool's folder away from its usual place. */
export const TOOL_FOLDER_VARIABLES = [
  'XDG_CACHE_HOME XDG_DATA_HOME CARGO_HOME GOPATH GOCACHE GOMODCACHE GRADLE_USER_HOME MAVEN_USER_HOME PNPM_HOME',
  'npm_config_cache NPM_CONFIG_CACHE YARN_CACHE_FOLDER COREPACK_HOME BUN_INSTALL DENO_DIR PIP_CACHE_DIR UV_CACHE_DIR',
  'CCACHE_DIR SCCACHE_DIR PRE_COMMIT_HOME PLAYWRIGHT_BROWSERS_PATH PUPPETEER_CACHE_DIR CYPRESS_CACHE_FOLDER',
].flatMap((line) => line.split(' '));

/** Playwright also keeps profiles here, with cookies. Only browsers have a name that ends in a build's number. */
const PLAYWRIGHT_PART = /^(\.links|(?!mcp)[a-z_-]+(\d[\d.]*_\w+)?-\d+)$/;

function placeNamedBy(value: string | undefined): string | undefined {
  const [first = ''] = value?.split(':') ?? [];
  return isAbsolute(first) ? resolve(first) : undefined;
}

/** The folders that the user's variables give to tools, which expect to write there. */
export function toolFolders(env: Variables): string[] {
  return TOOL_FOLDER_VARIABLES.flatMap((name) => placeNamedBy(env[name]) ?? []);
}

/** Where the user's pnpm keeps its store. A project's `node_modules` works only with the store that made it. */
export function pnpmStore(env: Variables, home: string): string {
  for (const file of ['.config/pnpm/config.yaml', '.config/pnpm/rc', '.npmrc']) {
    const text = tryLstat(join(home, file)) && ifReachable(() => readFileSync(join(home, file), 'utf8'));
    const stated = /^(?:store-dir|storeDir) *[=:] *["']?([^"'\r\n]+)/m.exec(text ?? '')?.[1];
    const store = stated && placeNamedBy(expandHome(stated.trim(), home));
    if (store) return store;
  }
  const data = placeNamedBy(env.XDG_DATA_HOME) ?? join(home, '.local/share');
  return join(placeNamedBy(env.PNPM_HOME) ?? join(data, 'pnpm'), 'store');
}

/** These folders hold only downloads and build results. The settings beside them may hold tokens, and are not lent. */
function cachePlaces(env: Variables, home: string): Record<Cache['withoutOverlay'], string[]> {
  const at = (variable: string, parent: string, usual: string): string =>
    placeNamedBy(env[variable]) ?? join(parent, usual);
  const cache = at('XDG_CACHE_HOME', home, '.cache');
  const cargo = at('CARGO_HOME', home, '.cargo');
  const gradle = at('GRADLE_USER_HOME', home, '.gradle');
  const playwright = at('PLAYWRIGHT_BROWSERS_PATH', cache, 'ms-playwright');
  const browsers = (ifReachable(() => readdirSync(playwright)) ?? []).filter((name) =>
    PLAYWRIGHT_PART.test(name),
  );
  const store = pnpmStore(env, home);
  const pnpmHome = at('PNPM_HOME', at('XDG_DATA_HOME', home, '.local/share'), 'pnpm');
  return {
    // pnpm alone cannot work with its store read-only or missing.
    empty: [store],
    'read-only': [
      ...browsers.map((name) => join(playwright, name)),
      at('PUPPETEER_CACHE_DIR', home, '.cache/puppeteer'),
      at('CYPRESS_CACHE_FOLDER', cache, 'Cypress'),
    ],
    absent: [
      // pnpm's own folder is otherwise read-only, and pnpm could not make its first store there.
      ...(dirname(store) === pnpmHome && !tryLstat(store) ? [pnpmHome] : []),
      join(placeNamedBy(env.npm_config_cache) ?? at('NPM_CONFIG_CACHE', home, '.npm'), '_cacache'),
      at('YARN_CACHE_FOLDER', cache, 'yarn'),
      at('COREPACK_HOME', cache, 'node/corepack'),
      join(at('BUN_INSTALL', home, '.bun'), 'install/cache'),
      ...['npm', 'remote'].map((name) => join(at('DENO_DIR', cache, 'deno'), name)),
      ...['pnpm', 'node-gyp', 'electron', 'zig', 'prek'].map((name) => join(cache, name)),
      at('PIP_CACHE_DIR', cache, 'pip'),
      at('UV_CACHE_DIR', cache, 'uv'),
      ...['registry', 'git'].map((name) => join(cargo, name)),
      at('GOMODCACHE', at('GOPATH', home, 'go'), 'pkg/mod'),
      at('GOCACHE', cache, 'go-build'),
      at('CCACHE_DIR', cache, 'ccache'),
      at('SCCACHE_DIR', cache, 'sccache'),
      at('PRE_COMMIT_HOME', cache, 'pre-commit'),
      ...['.yarn/berry/cache', '.ccache', '.m2/repository'].map((name) => join(home, name)),
      join(at('MAVEN_USER_HOME', home, '.m2'), 'wrapper/dists'),
      ...['caches', 'wrapper/dists', 'jdks'].map((name) => join(gradle, name)),
    ],
  };
}

/** The user's caches that exist, where their variables `env` put them. */
export function findCaches(options: SandboxOptions, env: Variables): Cache[] {
  const isGeneral = generalFolderTest(options);
  const caches = new Map<string, Cache>();
  const places = cachePlaces(env, options.home);
  for (const withoutOverlay of ['empty', 'read-only', 'absent'] as const) {
    for (const path of places[withoutOverlay]) {
      const real = tryLstat(path) && ifReachable(() => realpathSync.native(path));
      if (!real || !tryLstat(real)?.isDirectory() || isGeneral(real)) continue;
      const hidden = (ifReachable(() => readdirSync(real, { withFileTypes: true })) ?? [])
        .filter((entry) => isCredentialOfTool(join(real, entry.name), entry.isDirectory()))
        .map(({ name }) => join(real, name));
      caches.set(path, { path, real, hidden, withoutOverlay });
    }
  }
  return [...caches.values()];
}
