import { createRequire } from 'node:module';
import { posix, win32 } from 'node:path';
import { compileFunction } from 'node:vm';
import { buildSync } from 'esbuild';
import { alias, define } from '../../../scripts/lib/bundle-options.mjs';
import { projectRoot } from '../machine';

const ENTRY = `
  export { surveySite } from './server/config/site';
  export { askerWithoutSession, Judge } from './server/judge/judge';
  export { loadLayer } from './server/policy/reading/layer';
  export { compilePolicy } from './server/policy/policy';
  export { socketAddress } from './server/protocol/transport/socket-address';
  export { findFolders } from './server/support/folders';`;

const realRequire = createRequire(import.meta.url);
const fold = (name) => name.normalize('NFC').toLowerCase();

/**
 * A volume that ignores case and Unicode form. Each entry is a path, with `short` for its other name, `link` for
 * where it leads, or `sameAs` for a folder that is there twice. `looked` lists all that was asked about.
 */
function volume(path, entries) {
  const all = new Map(Object.entries(entries));
  for (const [name] of all) if (!all.has(path.dirname(name))) all.set(path.dirname(name), { folder: true });
  const looked = [];
  function find(asked) {
    looked.push(asked);
    if (asked === path.dirname(asked)) return [...all.keys()].find((name) => fold(name) === fold(asked));
    const parent = find(path.dirname(asked));
    const isIt = ([name, { short = '' }]) =>
      name !== parent &&
      path.dirname(name) === (all.get(parent)?.sameAs ?? parent) &&
      [path.basename(name), short].map(fold).includes(fold(path.basename(asked)));
    return [...all].find(isIt)?.[0];
  }
  function lstatSync(asked, { throwIfNoEntry = true } = {}) {
    const name = find(asked);
    if (!name && throwIfNoEntry) throw Object.assign(new Error(asked), { code: 'ENOENT' });
    const { link, folder, sameAs = name } = all.get(name) ?? {};
    const kind = {
      isSymbolicLink: () => Boolean(link),
      isDirectory: () => Boolean(folder || sameAs !== name),
    };
    return name && { dev: 1, ino: [...all.keys()].indexOf(sameAs), ...kind };
  }
  const readlinkSync = (asked) => all.get(find(asked)).link;
  return { looked, fs: { lstatSync, statSync: lstatSync, readlinkSync, realpathSync: { native: find } } };
}

/** Airlock's own path and policy code, as it runs on another platform and a made-up volume. */
export function onPlatform(platform, { root, env, entries, policy }) {
  const path = platform === 'win32' ? win32 : posix;
  const { fs, looked } = volume(path, entries);
  const [{ text }] = buildSync({
    stdin: { contents: ENTRY, resolveDir: projectRoot },
    bundle: true,
    write: false,
    platform: 'node',
    loader: { '.yaml': 'text' },
    alias,
    define: { ...define, 'process.platform': JSON.stringify(platform) },
  }).outputFiles;
  const module = { exports: {} };
  const injected = { 'node:path': path, 'node:fs': fs };
  compileFunction(text, ['module', 'require'])(module, (name) => injected[name] ?? realRequire(name));

  const airlock = module.exports;
  const folders = airlock.findFolders(env);
  const workspace = { root, repository: root, gitFolder: null };
  const user = airlock.loadLayer(path.join(folders.config, 'policy.yaml'), 'user', root, () =>
    JSON.stringify({ version: 1, ...policy }),
  );
  const compiled = airlock.compilePolicy({ user }, airlock.surveySite(workspace, folders, []));
  const asker = airlock.askerWithoutSession({ level: 'checked' });
  const judge = new airlock.Judge({ policy: compiled, workspace, folders, asker });
  const forPowerShell = new airlock.Judge({
    policy: compiled,
    workspace,
    folders,
    asker,
    shell: 'powershell',
  });
  return {
    folders,
    looked,
    powerShell: (text) => forPowerShell.command(text, root),
    socketAddress: airlock.socketAddress,
    verdict: (action, target) => judge.access({ action, target, cwd: root, ignored: false }),
  };
}
