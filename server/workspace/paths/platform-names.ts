import { lstatSync, realpathSync } from 'node:fs';
import { basename, dirname, join, win32 } from 'node:path';
import { Refusal } from '../../support/errors';

const DEVICE_NAME = /^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[\d¹²³]) *(\.|$)/i;
/** Through these special paths, macOS opens a file by its number, or opens one fork of a file. */
const MAC_SPECIAL_PATHS = /^\/+\.(vol|file|nofollow|resolve)(\/|$)|\/\.\.namedfork(\/|$)/i;
const MAC_DATA_VOLUME = '/System/Volumes/Data';

function plainWindowsPath(path: string): string {
  const plain = path
    .replaceAll('/', '\\')
    .replace(/^\\\\[?.]\\(?:(?=[a-z]:\\)|(UNC\\))/i, (_, unc) => (unc ? '\\\\' : ''));
  if (/^(\\\\[?.]|\\\?\?)\\/.test(plain)) throw new Refusal('it names a device or a pipe, not a file');
  if (/^[a-z]:(?!\\)/i.test(plain))
    throw new Refusal("it starts at a drive's current folder, which is not known");
  return plain;
}

/** Spells a path such as Git Bash's `/c/Users` as Windows does. Gives null for a path that names no drive. */
export function fromGitBash(path: string): string | null {
  const [, drive, rest = ''] = /^\/([a-z])(?:\/(.*))?$/is.exec(path) ?? [];
  return drive ? `${drive}:/${rest}` : null;
}

/** Some tools take `/c/Users` as Git Bash does, and others as a folder `c` on the current drive. */
function withDrive(target: string, cwd: string): string {
  const onDrive = fromGitBash(target);
  if (onDrive && lstatSync(win32.resolve(cwd, target.slice(0, 2)), { throwIfNoEntry: false }))
    throw new Refusal(`programs differ on whether ${target.slice(0, 2)} is a drive or a folder`);
  return onDrive ?? target;
}

/** Returns the absolute path that Windows opens for `target`. Windows resolves `..` before it follows any link. */
export function windowsPath(target: string, cwd: string): string {
  const from = plainWindowsPath(cwd);
  const whole = win32.resolve(from, plainWindowsPath(withDrive(target, from)));
  const { root } = win32.parse(whole);
  // Even a `stat` on a share sends the user's credentials to its host.
  if (
    root.startsWith('\\\\') &&
    root.toLowerCase() !== win32.parse(win32.join(from, '\\')).root.toLowerCase()
  )
    throw new Refusal('it is on a network share');
  for (const name of whole.slice(root.length).split('\\')) {
    if (/[:<>"|]/.test(name)) throw new Refusal(`${name} names a stream or a wildcard, not a file`);
    if (/[. ]$/.test(name))
      throw new Refusal(`programs differ on what "${name}" names, as it ends in a dot or a space`);
    if (DEVICE_NAME.test(name)) throw new Refusal(`${name} names a device, not a file`);
  }
  return whole.replace(/^[a-z]:/, (drive) => drive.toUpperCase());
}

export function refuseMacSpecialPaths(path: string): void {
  if (MAC_SPECIAL_PATHS.test(path)) throw new Refusal('it reaches a file by something other than its name');
}

/**
 * Spells a path's last name as the volume stores it, in its own case and not shortened. The path must exist and be
 * no link.
 */
export function storedSpelling(path: string): string {
  if (path === dirname(path)) return path;
  const spelled = join(dirname(path), basename(realpathSync.native(path)));
  if (dirname(spelled) !== MAC_DATA_VOLUME) return spelled;
  // Folders such as /Users also appear on the data volume, with no link to show that they are the same.
  const usual = `/${basename(spelled)}`;
  const [one, other] = [spelled, usual].map((each) =>
    lstatSync(each, { bigint: true, throwIfNoEntry: false }),
  );
  return one?.ino === other?.ino && one?.dev === other?.dev ? usual : spelled;
}
