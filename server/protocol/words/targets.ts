import { posix } from 'node:path';
import { domainToASCII } from 'node:url';
import { isFileAction } from '../decision';
import { isReview, type TracedAccess, type TracedCall } from '../trace';
import { oneLine } from '../../support/text';

export type Touch = Pick<TracedAccess, 'action' | 'target' | 'outcome' | 'connection'>;

/** A call's accesses, and its own target where none of them repeats it. A review's own target is no file. */
export function touchesOf(call: TracedCall): Touch[] {
  const repeated = call.accesses.some(
    ({ action, target }) => action === call.action && target === call.target,
  );
  return repeated || isReview(call) ? call.accesses : [call, ...call.accesses];
}

/** Relative, in ASCII, and with no empty name, `.` or `..`: as nearly every traced path is. */
const ALREADY_PLAIN = /^(?:\.?[\w@+-][\w@+.-]*(?:\/(?!$)|$))+$/;

/** One spelling for a path: relative inside the workspace, with `/`. */
export function plainPath(workspace: string, path: string): string {
  if (ALREADY_PLAIN.test(path)) return path;
  const [root, full] = [workspace, path].map((each) => each.replaceAll('\\', '/').normalize());
  const plain = posix.normalize(full ?? '').replace(/(?<=.)\/$/, '');
  if (plain === root) return '.';
  return plain.startsWith(`${root}/`) ? plain.slice(`${root}/`.length) : plain;
}

type Aimed = Pick<TracedCall, 'action' | 'target'>;

export const shownTarget = (workspace: string, { action, target }: Aimed): string =>
  isFileAction(action) ? plainPath(workspace, target) : target;

type Named = Aimed & Pick<TracedCall, 'tool'> & Partial<Pick<TracedCall, 'accesses' | 'effect'>>;

const NAMED_FILES = 3;

/** What a call did and to what, for a person, to whom neither its id nor a draft's says anything. */
export function shownCall(workspace: string, call: Named): { action: string; target: string } {
  if (!isReview(call)) return { action: call.action, target: shownTarget(workspace, call) };
  if (call.tool === 'turn') return { action: 'review', target: `the turn: ${call.target}` };
  const paths = (call.accesses ?? []).map((access) => shownTarget(workspace, access));
  // Nobody is asked about a draft that holds nothing for a person to see.
  if (call.effect === 'allow' && paths.length === 0)
    return { action: 'land', target: "the draft's git files or build output" };
  const rest = paths.length > NAMED_FILES ? ` and ${paths.length - NAMED_FILES} more` : '';
  const files = paths.length > 0 ? `: ${paths.slice(0, NAMED_FILES).join(', ')}${rest}` : '';
  return { action: 'review', target: `the draft${files}` };
}

export function labelOf(workspace: string, call: Named, length = 80): string {
  const { action, target } = shownCall(workspace, call);
  return oneLine(`${action} ${target}`, length);
}

/** For paths as traces spell them: with `/`, and relative where they are in the workspace. */
export const liesIn = (path: string, folder: string): boolean =>
  path === folder ||
  path.startsWith(folder === '/' ? folder : `${folder}/`) ||
  (folder === '.' && !/^(\/|~|\.\.\/|\w:)/.test(path));

/** Returns the host in a URL or in `host:port`, in lower case. */
export function hostIn(target: string): string {
  const authority = /^(?:[a-z][a-z0-9+.-]*:\/\/)?([^/?#]*)/i.exec(target.trim())?.[1] ?? '';
  const place = authority.slice(authority.lastIndexOf('@') + 1);
  const host = /^\[(.*)\]/.exec(place)?.[1] ?? place.replace(/^([^:]*):\d*$/, '$1');
  return (domainToASCII(host) || host.toLowerCase()).replace(/\.$/, '');
}

export function hostOf({ action, target, connection }: Omit<Touch, 'outcome'>): string | null {
  return action === 'net' ? hostIn(connection?.host ?? target) : null;
}

export function portOf({ target, connection }: Omit<Touch, 'outcome'>): number | null {
  if (connection) return connection.port;
  const [, scheme = '', authority = ''] =
    /^(?:([a-z][a-z0-9+.-]*):\/\/)?([^/?#]*)/i.exec(target.trim()) ?? [];
  const stated = /:(\d+)$/.exec(authority)?.[1];
  return stated ? Number(stated) : ({ http: 80, https: 443 }[scheme.toLowerCase()] ?? null);
}
