import * as z from 'zod';
import { inWorkspace, returning } from './transport/request';
import type { FileDiff, ReviewFile } from './reviews';
import { sessionTerms } from './session-messages';

/** `airlock start` upgrades each of its agent's connections to this protocol, which ties the connection to the draft. */
export const DRAFT_PROTOCOL = 'airlock-draft';
export const DRAFT_HEADER = 'airlock-draft';

export interface DraftInfo {
  id: string;
  workspace: string;
  agent: string;
  /** The task that it was started with, or else its first prompt. */
  task: string | null;
  /** The files that a review would list. Build output and git's own files are not among them. */
  files: ReviewFile[];
  created: string;
  /** Whether an agent is working in it. */
  running: boolean;
  /** The sessions that have worked in it, oldest first. */
  sessions: string[];
  /** Its review, while that is in the queue. */
  review: string | null;
}

/** How `airlock start` runs an agent that the daemon has prepared a place for. */
export interface AgentLaunch {
  draft: string;
  session: string;
  ticket: string;
  /** The folder whose `run` is to hold the socket that the agent sees. */
  folder: string;
  /** The program that confines the agent, with its arguments. */
  words: string[];
  /** What that program reads from its descriptors 4 and 5, in Base64. */
  inputs: string[];
  /** What the person should know before the agent starts, a sentence each. */
  notes: string[];
}

const named = z.object({ id: z.string() });
const variables = z.record(z.string(), z.string());

export const draftRequests = {
  /** Prepares a new draft for an agent, or the draft `id`. `pid` is the process that will run it. */
  'draft/start': returning<AgentLaunch>()(
    sessionTerms.extend({
      id: z.string().optional(),
      argv: z.array(z.string()).min(1),
      env: variables,
      pid: z.int(),
    }),
  ),
  /** Tells the daemon what it does not store about a running agent. A daemon that has restarted needs it again. */
  'draft/attach': returning<null>()(
    named.extend({ ticket: z.string(), argv: z.array(z.string()), env: variables, holder: z.int() }),
  ),
  /** The agent has exited. Gives the draft if anything is left in it, and what the person should know. */
  'draft/leave': returning<{ draft: DraftInfo | null; notes: string[] }>()(named),
  /** Oldest first; without a folder, for every workspace. */
  'draft/list': returning<DraftInfo[]>()(inWorkspace.partial()),
  'draft/file': returning<FileDiff>()(named.extend({ path: z.string() })),
  /** Puts it in the queue now, and gives the review's id. */
  'draft/review': returning<string>()(named),
  /** Gives a patch that `git apply` takes, in Base64. */
  'draft/export': returning<string>()(named),
  /** Its files are shelved, so that a person can still apply them for a day. */
  'draft/discard': returning<null>()(named),
};
