// Wine, the Windows builds of Node, PowerShell and Bash that run under it, and PowerShell for Linux.
import { join } from 'node:path';
import { root } from './shell.mjs';
import { installCondaPackages, installDebianPackages } from './test-tools.mjs';

const cached = (name) => join(root, '.cache', name);

export const windowsTools = {
  wine: '/usr/lib/wine/wine64',
  wineServer: '/usr/lib/wine/wineserver',
  node: cached('windows-node'),
  powerShell: cached('windows-powershell'),
  bash: cached('windows-bash'),
  powerShellForLinux: cached('powershell'),
};

export function installWindowsTools() {
  installDebianPackages({ wine64: windowsTools.wine });
  installCondaPackages(windowsTools.powerShellForLinux, ['powershell=7.6.6']);
  // Without this, micromamba finds no Windows here for the packages to run on.
  process.env.CONDA_OVERRIDE_WIN = '10';
  installCondaPackages(windowsTools.node, ['nodejs=22.22.2'], ['--platform', 'win-64']);
  installCondaPackages(windowsTools.powerShell, ['powershell=7.5.4'], ['--platform', 'win-64']);
  // Git for Windows has this Bash, of MSYS2, too.
  installCondaPackages(windowsTools.bash, ['m2-bash=5.2.037.2'], ['--platform', 'win-64']);
}
