/** A file's bytes are either in memory or in a file that only Airlock can change. */
export type Content = { bytes: Buffer } | { path: string };

export interface FileEntry {
  type: 'file';
  /** Only the permission bits are stored here, and not the file's type. */
  mode: number;
  size: number;
  content: Content;
  /**
   * This is set where `content` is the changed path itself. The entry is true only while that file is unchanged
   * since this time.
   */
  asOf?: number;
  /**
   * An entry with `asOf` is also true while its file has this hash. A stored copy must still have this hash to be
   * used.
   */
  hash?: string;
  /** This is when the content was last written. It stands in for the hash where hashing would take too long. */
  modified?: number;
  /** An entry with `asOf` whose file has several names is also true while `hardLinkStamp` gives this value. */
  hardLink?: string;
  /** `cacheHash` caches its result here, so that the file is not read again. It is never stored. */
  knownHash?: string;
  /**
   * A copy of the changed path has the original's `stableStamp` here, which saves comparing the two. It is never
   * stored.
   */
  copiedFrom?: string;
}

export type Entry = FileEntry | { type: 'link'; target: string } | { type: 'folder'; mode: number };

export interface Change {
  /** The path is absolute, and none of its folders is a link. */
  path: string;
  /** A side is null where nothing is at the path. */
  before: Entry | null;
  after: Entry | null;
}

/**
 * A change set lists every path that one call changed, including each entry inside a changed folder. Parents come
 * first.
 */
export type ChangeSet = Change[];
