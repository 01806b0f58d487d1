/** A file's bytes: in memory, or in a file that only Airlock can change. */
export type Content = { bytes: Buffer } | { path: string };

export interface FileEntry {
  type: 'file';
  /** Permission bits. */
  mode: number;
  size: number;
  content: Content;
  /** Where `content` is the changed path itself: the entry holds only while that has not changed since this time. */
  asOf?: number;
  /** Or while that has this hash. Of a stored content, the hash that it must still have. */
  hash?: string;
  /** When the content was last written. It stands in for the hash of what was too much to hash. */
  modified?: number;
  /** Or, for a file with several names, while it is what `hardLinkStamp` describes. */
  hardLink?: string;
  /** What `learnHash` found, so that the file is not read again. It is never stored. */
  knownHash?: string;
  /** For a copy of the changed path: that file's `settledStamp`, which spares a comparison. It is never stored. */
  copiedFrom?: string;
}

export type Entry = FileEntry | { type: 'link'; target: string } | { type: 'folder'; mode: number };

export interface Change {
  /** Absolute, with no link among its folders. */
  path: string;
  /** Null where nothing is there. */
  before: Entry | null;
  after: Entry | null;
}

/** Every path that one call changed, folders and each thing inside them included, parents first. */
export type ChangeSet = Change[];
