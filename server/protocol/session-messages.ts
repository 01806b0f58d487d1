import * as z from 'zod';
import { ACTIONS, type Scope } from './decision';
import type { Grant } from './grants';
import { inWorkspace, returning } from './transport/request';
import type { SessionIdentity } from './trace';

const LONGEST_SESSION_MS = 21 * 24 * 3_600_000;

export const identitySchema: z.ZodType<SessionIdentity> = z.object({
  session: z.string(),
  conversation: z.string(),
  sandbox: z.string(),
  user: z.string(),
  workspace: z.string(),
  agent: z.string(),
  task: z.string().nullable(),
  parent: z.string().nullable(),
});

export interface SessionInfo extends SessionIdentity {
  /** An access must be inside each of them. With none, the policy alone decides. */
  scopes: Scope[];
  expires: string | null;
  labels: string[];
  /** Why it was frozen. */
  frozen: string | null;
}

/** What a conversation had already done that Airlock cannot take back. */
export interface FreezeSummary extends SessionIdentity {
  /** `sent` counts bytes through the proxy. It is null where only the agent's own tool went there. */
  hosts: { host: string; sent: number | null }[];
  /** Commands that ran outside a sandbox. */
  hostCommands: string[];
  tools: { tool: string; calls: number }[];
  /** The grants of its repository that belong to no session, and that a new one would get. */
  standing: Grant[];
  /** What could not be cleaned up. */
  problems: string[];
}

/** What a person says of a session that they start. */
export const sessionTerms = inWorkspace.extend({
  agent: z.string(),
  task: z.string().optional(),
  scope: z.partialRecord(z.enum(ACTIONS), z.array(z.string())).optional(),
  /** In place of `scope`: a YAML or JSON file, absolute or from `folder`. */
  scopeFile: z.string().optional(),
  parent: z.string().optional(),
  /** The open session whose sandbox it shares. */
  share: z.string().optional(),
  /** This is in milliseconds. */
  lasts: z.number().positive().max(LONGEST_SESSION_MS, 'a session can last at most 21 days').optional(),
});

export const sessionRequests = {
  /** An agent that is started with the session token `ticket` in `AIRLOCK_SESSION` works in the new session. */
  'session/start': returning<SessionInfo & { ticket: string }>()(sessionTerms),
  /** Refuses a scope that `session/start` would refuse. */
  'session/checkScope': returning<void>()(sessionTerms.pick({ scope: true })),
  /** The open sessions of the workspace, frozen ones too. `trace/changed` tells when to ask again. */
  'session/list': returning<SessionInfo[]>()(inWorkspace),
  /** Returns what could not be cleaned up. */
  'session/end': returning<string[]>()(z.object({ session: z.string() })),
  /** Ends the sessions of a session token, once its agent has exited. A frozen one stays, for a person to see. It returns what could not be cleaned up. */
  'session/leave': returning<string[]>()(z.object({ ticket: z.string() })),
  /** One session with its children and those in its sandbox, or all sessions, pauses and lunch switches. */
  'session/freeze': returning<FreezeSummary[]>()(
    z.union([z.strictObject({ session: z.string() }), z.strictObject({ all: z.literal(true) })]),
  ),
};
