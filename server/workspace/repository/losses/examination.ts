import type { ObjectInspector } from '../reading/object-inspector';
import type { IsOwn } from './own-objects';
import type { TouchedRepository } from '../reading/touched-repositories';

/** A loss is one thing in a repository that a change set would destroy. */
export interface Loss {
  kind:
    | 'commit'
    | 'stash'
    | 'tag'
    | 'staged file'
    | 'LFS object'
    | 'borrowed store'
    | 'lock'
    | 'damaged file'
    | 'unknown';
  id: string;
  subject: string;
  /** This ref, reflog or index led to it. */
  ref: string;
  /** The change to this file causes the loss. */
  path: string;
}

/** Each search for losses in one git folder works with these. */
export interface Examination {
  touched: TouchedRepository;
  git: ObjectInspector;
  /** The session's own objects are found at the first call, which most change sets never make. */
  own: () => Promise<IsOwn>;
}
