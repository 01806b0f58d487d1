// Installs what the tests in test/platforms need. Each platform has an installer in a file of its own, which keeps
// what it fetches or builds under .cache and does nothing the second time.
import { installDebianKernel } from './debian-kernel.mjs';
import { installTestTools } from './test-tools.mjs';
import { installCodeServerReleases } from './vscode-tools.mjs';
import { installWindowsTools } from './windows-tools.mjs';

export function installPlatformTools() {
  installTestTools();
  installDebianKernel();
  installCodeServerReleases();
  installWindowsTools();
}
