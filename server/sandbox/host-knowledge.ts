import { InheritedDescriptors } from './linux/inherited-descriptors';
import { TrackedFilesCache } from './linux/overlay/git-index';
import { ScanCache } from './scan';
import { ToolchainFinder } from './user-setup/toolchains';

/** What sandboxes have found out about this machine. A daemon has one, so that a new session need not search again. */
export class HostKnowledge {
  readonly scans = new ScanCache();
  readonly toolchains = new ToolchainFinder();
  readonly trackedFiles = new TrackedFilesCache();
  readonly inheritedDescriptors = new InheritedDescriptors();
}
