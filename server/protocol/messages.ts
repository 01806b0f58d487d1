import * as z from 'zod';
import type {
  Cause,
  LineMark,
  NextReversal,
  Reversed,
  RewindPoint,
  Rewound,
  SessionChanges,
} from './changes';
import { draftRequests } from './drafts';
import { editorWrite } from './editor-writes';
import { grantRequests } from './grant-messages';
import { remedyRequests } from './words/remedies';
import { inWorkspace, returning } from './transport/request';
import { reviewRequests } from './review-messages';
import type { FileDiff, Review } from './reviews';
import { sessionRequests } from './session-messages';
import type { DaemonStatus, SetupPlan, WorkspaceStatus } from './status';
import { traceRequests } from './trace-messages';
import type { LongWork } from '../support/progress';

const nothing = z.object({});
const setup = inWorkspace.extend({
  /** By default, those that are detected. */
  agents: z.array(z.string()).optional(),
  /** `defaults.write` of a starter policy. */
  write: z.enum(['ask', 'allow']),
  /** Whether agents that are started from the editor work in drafts. Without it, that stays as it is. */
  drafts: z.boolean().optional(),
});
const sessionFile = inWorkspace.extend({ session: z.string(), path: z.string() });
const sessionFiles = inWorkspace.extend({ session: z.string(), paths: z.array(z.string()) });
/** The text that the person looked at, so that a hunk is never applied to another. */
const sessionHunk = sessionFile.extend({ hash: z.string(), line: z.int() });

/** Everything a client may ask. Each needs the reviewer's credential. */
export const requests = {
  'daemon/status': returning<DaemonStatus>()(nothing),
  'daemon/stop': returning<null>()(z.object({ whenIdle: z.boolean().default(false) })),
  /** Stops the daemon only where nothing but this client needs it. */
  'daemon/dismiss': returning<{ leaves: boolean }>()(nothing),

  /** Replaces the folders whose notifications this client gets. A reviewer also keeps their calls waiting. */
  'client/attach': returning<null>()(
    z.object({
      folders: z.array(z.string()),
      reviewer: z.boolean(),
      /** For the reviews of every workspace. */
      everywhere: z.boolean().default(false),
    }),
  ),
  /** Replaces the absolute paths for which this editor holds unsaved text. */
  'client/unsaved': returning<null>()(z.object({ paths: z.array(z.string()) })),
  /** The person has just done this in the editor, so it is no running command's doing. */
  'client/wrote': returning<null>()(z.object({ writes: z.array(editorWrite) })),

  'workspace/status': returning<WorkspaceStatus>()(inWorkspace),
  /** Those of these absolute paths that agents may not read. */
  'workspace/hidden': returning<string[]>()(inWorkspace.extend({ paths: z.array(z.string()) })),

  'setup/plan': returning<SetupPlan>()(setup),
  'setup/apply': returning<null>()(setup.extend({ digest: z.string() })),
  /** An editor, named by its data folder, is about to use the scripts that start drafts. */
  'setup/editor': returning<null>()(z.object({ data: z.string() })),
  /** Proposes a small new file, so that a person can try a review with no agent. */
  'setup/sample': returning<null>()(inWorkspace),
  /** Takes the hooks out and unwraps MCP servers. Gives the files that it changed. */
  'setup/remove': returning<string[]>()(nothing),

  'policy/trust': returning<null>()(inWorkspace.extend({ digest: z.string() })),
  /** Auto Save is about to write this policy file, so what that loosens must wait. */
  'policy/willAutoSave': returning<null>()(inWorkspace.extend({ path: z.string() })),
  /** The editor saved `after` over `before`. Trust carries over if `before` had it, unless the save was automatic. */
  'policy/saved': returning<null>()(
    inWorkspace.extend({
      path: z.string(),
      before: z.string(),
      after: z.string(),
      automatic: z.boolean().optional(),
    }),
  ),

  'changes/list': returning<SessionChanges[]>()(inWorkspace),
  /** From before the session's first change that is not yet kept, to the file as it is now. */
  'changes/file': returning<FileDiff>()(sessionFile),
  'changes/keep': returning<null>()(sessionFiles),
  'changes/revert': returning<null>()(sessionFiles),
  /** The hunk at `line` (from 0) of the file whose content has `hash`. */
  'changes/keepHunk': returning<null>()(sessionHunk),
  'changes/revertHunk': returning<null>()(sessionHunk),
  /** Where agents' lines are in `text`, the editor's present content of the absolute `path`. */
  'changes/marks': returning<LineMark[]>()(inWorkspace.extend({ path: z.string(), text: z.string() })),
  /** Why a call wrote the file at a mark's `path`. Null where its trace has expired. */
  'changes/cause': returning<Cause | null>()(sessionFile.extend({ call: z.string() })),
  /** The latest prompts, the last one first. */
  'changes/prompts': returning<RewindPoint[]>()(inWorkspace),
  'changes/previewRewind': returning<Rewound>()(inWorkspace.extend({ prompt: z.string() })),
  /** Takes back what agents have changed since the prompt. With a preview's `latest`, only if nothing has landed since. */
  'changes/rewind': returning<Rewound>()(
    inWorkspace.extend({ prompt: z.string(), latest: z.string().optional() }),
  ),
  /** Takes back the named call's change set, or the last one. */
  'changes/undo': returning<Reversed>()(inWorkspace.extend({ call: z.string().optional() })),
  /** Reverses the named call's undo, or the last undo or revert. */
  'changes/redo': returning<Reversed>()(inWorkspace.extend({ call: z.string().optional() })),
  /** What either would do now, or why it cannot. An undo's is for a call, never for a revert. */
  'changes/next': returning<NextReversal>()(
    inWorkspace.extend({ step: z.enum(['undo', 'redo']), call: z.string().optional() }),
  ),

  ...reviewRequests,
  ...sessionRequests,
  ...draftRequests,
  ...grantRequests,
  ...remedyRequests,
  ...traceRequests,
};

export type Method = keyof typeof requests;
export type ParamsOf<M extends Method> = z.input<(typeof requests)[M]['params']>;
export type ResultOf<M extends Method> = Exclude<(typeof requests)[M]['result'], undefined>;

/** What the daemon sends to attached clients. */
export interface Notifications {
  /** All that wait or are kept in the attached folders' repositories. */
  'review/changed': { reviews: Review[] };
  /** Its policy, agents, pause or lasting grants changed: ask for its status again. */
  'workspace/changed': { workspace: string };
  /** Files landed, or were kept, reverted or undone. */
  'changes/changed': { workspace: string };
  /** A draft was started, has changed or is gone. */
  'draft/changed': { workspace: string };
  /** All of the daemon's work that has lasted a while, in any workspace. Clients get it without attaching. */
  'progress/changed': { work: LongWork[] };
  /** These calls have new events; none, where only the session has. */
  'trace/changed': { workspace: string; session: string; calls: string[] };
}
