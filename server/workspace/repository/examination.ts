import type { ObjectInspector } from './inspector';
import type { IsOwn } from './own-objects';
import type { Touched } from './touched';

/** A loss is one thing in a repository that a change set would destroy. */
export interface Loss {
  kind: 'commit' | 'stash' | 'tag' | 'staged file' | 'LFS object' | 'borrowed store' | 'lock' | 'unknown';
  id: string;
  subject: string;
  /** This ref, reflog or index led to it. */
  ref: string;
  /** The change to this file causes the loss. */
  path: string;
}

/** Each search for losses in one git folder works with these. */
export interface Examination {
  touched: Touched;
  git: ObjectInspector;
  /** The session's own objects are found at the first call, which most change sets never make. */
  own: () => Promise<IsOwn>;
}
