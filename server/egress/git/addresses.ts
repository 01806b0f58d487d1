// Reads a remote's URL as git does, so that what git asks for in the sandbox can be matched with what is configured.
import { posix, resolve } from 'node:path';
import { unescape } from 'node:querystring';
import { expandHome } from '../../support/paths';

export type Service = 'git-upload-pack' | 'git-receive-pack';

export type Address =
  /** `host` may start with `user@`, and may be an alias from the user's SSH settings. */
  | { kind: 'ssh'; host: string; port: string; path: string }
  /** `url` has no login in it. */
  | { kind: 'http'; url: string }
  | { kind: 'path'; path: string };

const SSH_URL = /^(?:ssh|git\+ssh|ssh\+git):\/\/((?:[^/]*@)?(?:\[[^\]/]+\]|[^/:]+))(?::(\d*))?(\/.*)$/s;
const SCP_STYLE = /^((?:[^/:]*@)?(?:\[[^\]/]+\]|[^/:]+)):(.+)$/s;

function sshAddress(host: string, port: string, path: string): Address | null {
  // SSH, or the program at the other end, would take these for options.
  if (/(^|@)\[?-/.test(host) || path.startsWith('-')) return null;
  return { kind: 'ssh', host: host.replace(/[[\]]/g, ''), port, path: path.replace(/^\/~/, '~') };
}

/** A relative path starts at `folder`. Gives null for any other transport than SSH, HTTP and a path. */
export function parseAddress(text: string, folder: string, home: string): Address | null {
  if (/^https?:\/\//.test(text)) {
    if (!URL.canParse(text)) return null;
    const { origin, pathname } = new URL(text);
    return { kind: 'http', url: origin + pathname.replace(/\/+$/, '') };
  }
  if (text.startsWith('file:///')) return { kind: 'path', path: resolve(unescape(text.slice(7))) };
  const [, host, port = '', path = ''] = SSH_URL.exec(unescape(text)) ?? [];
  if (host) return sshAddress(host, port, path);
  if (text === '' || /^[a-z][\w+.-]*(:\/\/|::)/i.test(text)) return null;
  const [, name, remotePath = ''] = SCP_STYLE.exec(text) ?? [];
  if (name) return sshAddress(name, '', remotePath);
  return { kind: 'path', path: resolve(folder, expandHome(text, home)) };
}

/** Reads the arguments that git gives to `ssh`, which end with the host and the command. */
export function parseSshArguments(args: string[]): { service: Service; address: Address } | null {
  const [host = '', command = ''] = args.slice(-2);
  const [, service, quoted = ''] = /^(git-(?:upload|receive)-pack) '(.*)'$/s.exec(command) ?? [];
  const port = args.at(-4) === '-p' ? (args.at(-3) ?? '') : '';
  const address = sshAddress(host, port, quoted.replace(/'\\(['!])'/g, '$1'));
  return service && address ? { service: service as Service, address } : null;
}

/** A server that has no shell understands only this way of quoting, which is git's own. */
export const quoteForServer = (path: string): string => `'${path.replace(/['!]/g, "'\\$&'")}'`;

/** The address for people. Two addresses are the same if this text is. */
export function showAddress(address: Address): string {
  if (address.kind !== 'ssh') return address.kind === 'http' ? address.url : address.path;
  const { host, port, path } = address;
  return port ? `ssh://${host}:${port}/${path.replace(/^\//, '')}` : `${host}:${path}`;
}

/** A submodule's URL that starts with `./` or `../` continues that of its project's remote. */
export function resolveSubmoduleUrl(url: string, base: string | undefined): string {
  if (!base || !/^\.\.?\//.test(url)) return url;
  const [, start = '', path = ''] = /^(\w[\w+]*:\/\/[^/]*|[^/]*:|)(.*)$/s.exec(base) ?? [];
  return start + posix.join(path, url);
}
