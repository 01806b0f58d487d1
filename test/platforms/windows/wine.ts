import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir, userInfo } from 'node:os';
import { dirname, join, win32 } from 'node:path';
import { afterAll, beforeAll, expect, vi } from 'vitest';
import { windowsTools } from '../../../scripts/lib/windows-tools.mjs';
import { needs, projectRoot, requires } from '../../support/machine';

export const NODE = 'C:\\Program Files\\nodejs\\node.exe';
export const POWERSHELL = 'C:\\Program Files\\PowerShell\\pwsh.exe';
export const BASH = 'C:\\Program Files\\Git\\usr\\bin\\bash.exe';
export const AIRLOCK = 'C:\\Program Files\\airlock\\airlock.js';

/** Gives the enclosing suite a throwaway Windows under Wine, and returns what makes a user's world in it. */
export function useWine() {
  const isMet = requires(needs.offline(), ...Object.values(windowsTools).map(needs.file));
  let base;
  let made = 0;
  const environment = () => ({
    PATH: '/usr/bin:/bin',
    HOME: base,
    LANG: 'C.UTF-8',
    WINEPREFIX: join(base, 'prefix'),
    WINEDEBUG: '-all',
    // Wine's desktop would start beneath a program, and hold that program's pipes open.
    WINEDLLOVERRIDES: 'explorer.exe=',
    POWERSHELL_TELEMETRY_OPTOUT: '1',
  });
  const onLinux = (path) => join(base, 'prefix', 'drive_c', ...path.slice(3).split(/[\\/]/));

  beforeAll(() => {
    if (!isMet) return;
    base = mkdtempSync(join(tmpdir(), 'airlock-wine-'));
    mkdirSync(join(base, 'prefix'));
    const options = { env: { ...environment(), WINEDLLOVERRIDES: 'mscoree=;mshtml=' }, stdio: 'ignore' };
    execFileSync(windowsTools.wineServer, ['--persistent'], options);
    execFileSync(windowsTools.wine, ['wineboot', '--init'], options);
    execFileSync(windowsTools.wine, ['winecfg', '-v', 'win10'], options);
    const install = (from, to) =>
      cpSync(from, onLinux(win32.dirname(to)), { recursive: true, dereference: true });
    install(windowsTools.node, NODE);
    install(join(windowsTools.powerShell, 'powershell'), POWERSHELL);
    install(join(windowsTools.bash, 'Library', 'usr', 'bin'), BASH);
    mkdirSync(onLinux('C:\\Program Files\\Git\\tmp'));
    install(join(projectRoot, 'dist'), AIRLOCK);
    cpSync(join(import.meta.dirname, 'start.cjs'), onLinux('C:\\start.cjs'));
  });
  afterAll(() => {
    if (!base) return;
    for (const option of ['--kill', '--wait'])
      execFileSync(windowsTools.wineServer, [option], { env: environment(), stdio: 'ignore' });
    rmSync(base, { recursive: true, force: true });
  });

  /** The user's name has a space, an apostrophe and a letter that is not ASCII. `~/` in `files` is their profile. */
  return function createWindowsWorld(files = {}) {
    const home = `C:\\users\\${userInfo().username}\\Zoë O'Neil ${made++}`;
    const workspace = `${home}\\work`;
    const path = (name) =>
      name.startsWith('~/') ? win32.join(home, name.slice(2)) : win32.resolve(workspace, name);
    const variables = {
      PATH: [NODE, POWERSHELL, BASH].map(win32.dirname).concat('C:\\windows\\system32').join(';'),
      HOME: '',
      USERPROFILE: home,
      APPDATA: path('~/AppData/Roaming'),
      LOCALAPPDATA: path('~/AppData/Local'),
    };

    async function run(program, args, { input = '', env = {}, cwd = workspace, verbatim = false } = {}) {
      const request = `C:\\request-${made++}`;
      const asked = { program, args, input, cwd, verbatim, env: { ...variables, ...env } };
      writeFileSync(onLinux(request), JSON.stringify(asked));
      const options = { env: environment(), stdio: 'ignore' };
      await once(spawn(windowsTools.wine, [NODE, 'C:\\start.cjs', request], options), 'exit');
      return JSON.parse(readFileSync(onLinux(`${request}.result`), 'utf8'));
    }

    const world = {
      home,
      workspace,
      state: path('~/AppData/Local/airlock'),
      variables,
      path,
      run,
      onLinux: (name) => onLinux(path(name)),
      read: (name) => readFileSync(world.onLinux(name), 'utf8'),
      exists: (name) => existsSync(world.onLinux(name)),
      write(entries) {
        for (const [name, content] of Object.entries(entries)) {
          mkdirSync(dirname(world.onLinux(name)), { recursive: true });
          writeFileSync(world.onLinux(name), content);
        }
      },
      airlock: (args, options?) => run(NODE, [AIRLOCK, ...args], options),
      powerShell: (line, options?) =>
        run(POWERSHELL, ['-NoProfile', '-NonInteractive', '-Command', line], options),
      async trust(policy) {
        world.write({ '.airlock/policy.yaml': JSON.stringify({ version: 1, ...policy }) });
        expect(await world.airlock(['policy', 'trust', '--yes'])).toMatchObject({ status: 0 });
      },
      /** Waits for a review, answers it with `airlock review`, and gives it. */
      async answer(how, ...more) {
        const listed = async () => (await world.airlock(['review', 'list', '--json'])).stdout.split('\n')[0];
        const review = JSON.parse(await vi.waitUntil(listed, { timeout: 120_000 }));
        expect(await world.airlock(['review', how, review.id, ...more])).toMatchObject({ status: 0 });
        return review;
      },
    };
    world.write({ 'README.md': 'Hello\n', ...files });
    return world;
  };
}
