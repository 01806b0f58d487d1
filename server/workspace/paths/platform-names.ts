import { lstatSync, realpathSync } from 'node:fs';
import { basename, dirname, join, win32 } from 'node:path';
import { Refusal } from '../../support/errors';

const DEVICE_NAME = /^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[\d¹²³]) *(\.|$)/i;
/** macOS opens a file by its number, or a part of a file, through these. */
const MAC_BYWAYS = /^\/+\.(vol|file|nofollow|resolve)(\/|$)|\/\.\.namedfork(\/|$)/i;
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

/** The absolute path that Windows opens for `target`. It drops `..` before it looks at any link. */
export function windowsPath(target: string, cwd: string): string {
  const from = plainWindowsPath(cwd);
  const whole = win32.resolve(from, plainWindowsPath(target));
  const { root } = win32.parse(whole);
  // Even a look at a share sends the user's credentials to its host.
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

export function refuseMacByways(path: string): void {
  if (MAC_BYWAYS.test(path)) throw new Refusal('it reaches a file by something other than its name');
}

/** An existing path, which is no link, with its last name as the volume has it: in its own case, and not shortened. */
export function storedSpelling(path: string): string {
  if (path === dirname(path)) return path;
  const spelled = join(dirname(path), basename(realpathSync.native(path)));
  if (dirname(spelled) !== MAC_DATA_VOLUME) return spelled;
  // Folders such as /Users are also there, with no link to show it.
  const usual = `/${basename(spelled)}`;
  const [one, other] = [spelled, usual].map((each) =>
    lstatSync(each, { bigint: true, throwIfNoEntry: false }),
  );
  return one?.ino === other?.ino && one?.dev === other?.dev ? usual : spelled;
}
