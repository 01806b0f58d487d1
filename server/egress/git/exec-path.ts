// Makes the folder that a command's git takes its helper programs from. It links to each of git's own, except those
// that reach a remote, for which `transport.sh` stands.
import { existsSync, mkdtempSync, readdirSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import lfsAgent from './lfs-agent.sh';
import { gitOutput, type Variables } from './remotes';
import transport from './transport.sh';

/** The status by which the daemon tells `transport.sh` to run the real program. */
export const NOT_BROKERED = 99;

const REPLACED = ['ssh', 'git-upload-pack', 'git-receive-pack', 'git-remote-http', 'git-remote-https'];

/** Gives the folder's name in the session's temporary folder, or null where git is not installed. */
export async function placeExecPath(
  tempFolder: string,
  standIn: string,
  env: Variables,
): Promise<string | null> {
  const real = (await gitOutput(['--exec-path'], env)).trim();
  if (!existsSync(real)) return null;
  const hasLfs = [real, ...(env.PATH ?? '').split(delimiter)].some((one) => existsSync(join(one, 'git-lfs')));
  const replaced = hasLfs ? [...REPLACED, 'git-lfs'] : REPLACED;

  // Commands write to the temporary folder, so this is filled beside it, where none can leave a link.
  const draft = mkdtempSync(`${tempFolder}-transport-`);
  const scripts = { '.transport': transport, '.lfs-agent': lfsAgent, '.stand-in': standIn };
  for (const [name, text] of Object.entries(scripts)) writeFileSync(join(draft, name), text, { mode: 0o700 });
  symlinkSync(real, join(draft, '.real'));
  for (const name of replaced) symlinkSync('.transport', join(draft, name));
  for (const name of readdirSync(real))
    if (!replaced.includes(name) && !name.startsWith('.')) symlinkSync(join(real, name), join(draft, name));
  const name = `.airlock-transport-${draft.slice(-6)}`;
  renameSync(draft, join(tempFolder, name));
  return name;
}
