import type { Inspector } from './inspector';
import type { IsOwn } from './own-objects';
import type { Touched } from './touched';

/** One thing in a repository that a change set would destroy. */
export interface Loss {
  kind: 'commit' | 'stash' | 'tag' | 'staged file' | 'LFS object' | 'borrowed store' | 'lock' | 'unknown';
  id: string;
  subject: string;
  /** What led to it. */
  ref: string;
  /** The changed file by which it goes. */
  path: string;
}

/** What each search for losses in one git folder works with. */
export interface Examination {
  touched: Touched;
  git: Inspector;
  /** Worked out at the first call, which most change sets never make. */
  own: () => Promise<IsOwn>;
}
