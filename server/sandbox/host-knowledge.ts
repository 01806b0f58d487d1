import { InheritedDescriptors } from './linux/inherited-descriptors';
import { TrackedFilesCache } from './linux/overlay/git-index';
import { ScanCache } from './scan';

/** What sandboxes have found out about this machine. A daemon has one, so that a new session need not search again. */
export class HostKnowledge {
  readonly scans = new ScanCache();
  readonly trackedFiles = new TrackedFilesCache();
  readonly inheritedDescriptors = new InheritedDescriptors();
}
