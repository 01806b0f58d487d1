// On Linux, commands get a sandbox only where a few system programs are installed. `npm start` offers to install them.
import { existsSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';
import { createInterface } from 'node:readline';
import { attempt } from './shell.mjs';

const PACKAGES = { bubblewrap: ['bwrap'], 'util-linux': ['unshare', 'nsenter'] };
const INSTALLERS = {
  'apt-get': ['install', '-y'],
  dnf: ['install', '-y'],
  pacman: ['-S', '--noconfirm'],
  zypper: ['install', '-y'],
  apk: ['add'],
};
const WITHOUT =
  'Going on without a sandbox: edits are still reviewed, but a command is judged by its text and runs unconfined.\n';

/** Ending the input, as with Ctrl+D, is a no. */
async function agrees(question, input, output) {
  const terminal = createInterface({ input, output });
  terminal.once('SIGINT', () => process.exit(130));
  const answer = await new Promise((resolve) => {
    terminal.once('close', () => resolve(''));
    terminal.question(`${question} [y/N] `, resolve);
  });
  terminal.close();
  return /^y(es)?$/i.test(answer.trim());
}

/** Names what is missing, and installs it only after a typed yes. Whatever happens, the caller can go on. */
export async function offerSandbox({
  folders = [...(process.env.PATH ?? '').split(delimiter), '/usr/bin', '/bin', '/usr/sbin', '/sbin'],
  input = process.stdin,
  output = process.stdout,
  isRoot = process.getuid?.() === 0,
} = {}) {
  if (process.platform !== 'linux') return;
  const say = (text) => output.write(`${text}\n`);
  // npm puts node_modules/.bin on PATH, and nothing from there should be run as root.
  const trusted = folders.filter((folder) => isAbsolute(folder) && !folder.includes('node_modules'));
  const find = (program) => trusted.map((folder) => join(folder, program)).find(existsSync);
  const lacking = () => Object.keys(PACKAGES).filter((name) => !PACKAGES[name].every(find));
  const missing = lacking();
  if (missing.length === 0) return;

  say(`Airlock's sandbox needs ${missing.join(' and ')}, which this machine lacks.`);
  const installer = Object.keys(INSTALLERS).find(find);
  if (!installer) return say(`Your system's package manager can install that.\n${WITHOUT}`);
  const words = [...INSTALLERS[installer], ...missing];
  const shown = [...(isRoot ? [] : ['sudo']), installer, ...words].join(' ');
  if (!input.isTTY || !(isRoot || find('sudo')) || !(await agrees(`Run \`${shown}\` now?`, input, output)))
    return say(`To install that later: ${shown}\n${WITHOUT}`);

  const install = (args) =>
    isRoot ? attempt(find(installer), args) : attempt(find('sudo'), [find(installer), ...args]);
  // A fresh Debian system has no lists of packages yet.
  if (!install(words) && installer === 'apt-get' && install(['update'])) install(words);
  say(lacking().length === 0 ? 'Installed.\n' : `That did not install it.\n${WITHOUT}`);
}
