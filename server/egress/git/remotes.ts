// Reads, outside the sandbox, which remotes a repository has and how the user connects to them.
import { execFile } from 'node:child_process';
import { statSync } from 'node:fs';
import { delimiter, isAbsolute, join, sep } from 'node:path';
import { promisify } from 'node:util';
import { unlessMissing } from '../../support/errors';
import { isWithin } from '../../support/paths';
import { type Address, parseAddress, resolveSubmoduleUrl, type Service, showAddress } from './addresses';

export type Variables = Record<string, string>;
export type Setting = [key: string, value: string];

export interface Remote {
  /** A submodule goes by its address. */
  name: string;
  /** With the user's rewrites, and with any login. It must not reach the sandbox. */
  url: string;
  address: Address;
  service: Service;
  /** The addresses by which the sandbox's git may know it, since that may lack a rewrite that holds a login. */
  spellings: string[];
  /** For a submodule: when the file that names it last changed. */
  namedAt?: number;
  /** Those of the user's settings that say how to connect. */
  settings: Setting[];
}

const SERVICES: Service[] = ['git-upload-pack', 'git-receive-pack'];
const CONNECTS = /^(core\.(sshcommand|askpass)|extensions\.objectformat|(credential|http|lfs|ssh)\..*)$/s;
/** These would lead git to another repository, or make it print what it sends. */
const LEFT_OUT =
  /^GIT_(DIR|WORK_TREE|COMMON_DIR|INDEX_FILE|NAMESPACE|PROTOCOL|.*OBJECT_DIRECTOR(Y|IES)|TRACE.*|CURL_VERBOSE)$/;

/** The caller's variables, for a program that gets their credentials. It finds no program that is in the workspace. */
export function hostVariables(env: Variables, workspace: string): Variables {
  const folders = (env.PATH ?? '').split(delimiter);
  return {
    ...Object.fromEntries(Object.entries(env).filter(([name]) => !LEFT_OUT.test(name))),
    PATH: folders.filter((one) => isAbsolute(one) && !isWithin(workspace, one)).join(delimiter),
    GIT_TERMINAL_PROMPT: '0',
  };
}

/** Gives git's output, which is empty where git fails or is not installed. */
export function gitOutput(args: string[], env: Variables): Promise<string> {
  return promisify(execFile)('git', args, { cwd: sep, env, timeout: 10_000 }).then(
    ({ stdout }) => stdout,
    () => '',
  );
}

function parseSettings(listing: string): Setting[] {
  return listing
    .split('\0')
    .slice(0, -1)
    .map((item) => {
      const [key = '', value = 'true'] = item.split(/\n(.*)/s);
      return [key, value];
    });
}

/** Applies the longest of the user's `insteadOf` or `pushInsteadOf` settings that fits. */
function rewrite(url: string, settings: Setting[], name: string): string | undefined {
  const [key, start = ''] =
    settings
      .filter(([key, value]) => key.startsWith('url.') && key.endsWith(`.${name}`) && url.startsWith(value))
      .sort(([, a], [, b]) => b.length - a.length)[0] ?? [];
  return key && key.slice('url.'.length, -name.length - 1) + url.slice(start.length);
}

/** Lists the remotes of the repository whose top folder this is, and then its submodules. */
export async function readRemotes(top: string, home: string, env: Variables): Promise<Remote[]> {
  // Left to find the repository, git could take plain files of the workspace for a bare one, and read their settings.
  const list = async (...from: string[]): Promise<Setting[]> =>
    parseSettings(await gitOutput(['-C', top, '--git-dir=.git', 'config', '--null', '--list', ...from], env));
  const modulesFile = join(top, '.gitmodules');
  const changedAt = (): number | undefined => unlessMissing(() => statSync(modulesFile))?.ctimeMs;
  const [all, modules] = await Promise.all([
    list(),
    changedAt() ? list('--no-includes', '--file', modulesFile) : [],
  ]);
  const valuesOf = (wanted: string): string[] => all.flatMap(([key, value]) => (key === wanted ? value : []));
  const connecting = all.filter(([key]) => CONNECTS.test(key));

  function describe(name: string | null, written: string, service: Service, isPushUrl = false): Remote[] {
    const forPush = service === 'git-receive-pack' && !isPushUrl && rewrite(written, all, 'pushinsteadof');
    const url = forPush || (rewrite(written, all, 'insteadof') ?? written);
    const address = parseAddress(url, top, home);
    if (!address) return [];
    const own = (from: string, to: string): Setting[] =>
      valuesOf(`remote.${name}.${from}`).map((value) => [to, value]);
    const spellings = [address, parseAddress(written, top, home) ?? address].map(showAddress);
    return [
      {
        name: name ?? showAddress(address),
        url: address.kind === 'path' ? address.path : url,
        address,
        service,
        spellings,
        settings: [...connecting, ...own('proxy', 'http.proxy'), ...own('lfsurl', 'lfs.url')],
      },
    ];
  }

  const names = new Set(all.flatMap(([key]) => /^remote\.(.+)\.(?:push)?url$/s.exec(key)?.[1] ?? []));
  const remotes = [...names].flatMap((name) => {
    const [urls, pushUrls] = [valuesOf(`remote.${name}.url`), valuesOf(`remote.${name}.pushurl`)];
    const hasPushUrls = pushUrls.length > 0;
    return [
      ...urls.flatMap((url) => describe(name, url, 'git-upload-pack')),
      ...(hasPushUrls ? pushUrls : urls).flatMap((url) =>
        describe(name, url, 'git-receive-pack', hasPushUrls),
      ),
    ];
  });
  // The time is taken after the content, so that it cannot vouch for a newer one.
  const namedAt = changedAt() ?? Infinity;
  const submodules = modules
    .filter(([key]) => /^submodule\..+\.url$/s.test(key))
    .map(([, url]) => resolveSubmoduleUrl(url, valuesOf('remote.origin.url')[0]))
    .flatMap((url) => SERVICES.flatMap((service) => describe(null, url, service)))
    // Git itself takes no submodule from a local path, unless the user says so.
    .filter(({ address }) => address.kind !== 'path' || valuesOf('protocol.file.allow').at(-1) === 'always');
  return [...remotes, ...submodules.map((one) => ({ ...one, namedAt }))];
}
