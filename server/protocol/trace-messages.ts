import * as z from 'zod';
import { ACTIONS } from './decision';
import { inWorkspace, returning } from './transport/request';
import {
  type AlertGroup,
  type CallDetails,
  RESULTS,
  type Touched,
  type TracedCall,
  type TracedSession,
} from './trace';
import type { FoundRows, RuleText, SessionDigest, TraceEntry, TraceOverview, TraceRow } from './trace-panel';

const inSession = inWorkspace.extend({ session: z.string() });
const ofCall = inSession.extend({ call: z.string() });
const limit = z.int().positive().optional();
const row = z.int().nonnegative();
const part = z.string().max(4096).optional();
const period = z.object({ from: z.number(), to: z.number() }).optional();
const filter = z.object({
  result: z.enum(RESULTS).optional(),
  period,
  action: z.enum(ACTIONS).optional(),
  path: part,
  host: part,
  text: part,
});

export const traceRequests = {
  /** The last active first. */
  'trace/sessions': returning<TracedSession[]>()(inWorkspace.extend({ limit })),
  /** Oldest first; with `limit`, the last ones. */
  'trace/calls': returning<TracedCall[]>()(inSession.extend({ limit })),
  'trace/call': returning<CallDetails>()(ofCall),
  'trace/alerts': returning<AlertGroup[]>()(inSession),

  /** With `period`, the timeline has the marks of that period alone, and so finer ones. */
  'trace/overview': returning<TraceOverview>()(inSession.extend({ period })),
  'trace/digest': returning<SessionDigest>()(inSession),
  /** What each of these calls did, in a few words. One that the session does not have is left out. */
  'trace/labels': returning<[call: string, label: string][]>()(
    inSession.extend({ calls: z.array(z.string()).max(1000) }),
  ),
  /** Without `decided`, it looks in the policy in force. It gives null where no text has the rule. */
  'trace/rule': returning<RuleText | null>()(
    inWorkspace.extend({
      rule: z.string().nullable(),
      source: z.string(),
      decided: z.object({ session: z.string(), policy: z.string() }).optional(),
    }),
  ),
  'trace/rows': returning<TraceRow[]>()(inSession.extend({ rows: z.array(row).max(1000) })),
  'trace/entry': returning<TraceEntry>()(inSession.extend({ row })),
  /** The number of a call's row. */
  'trace/locate': returning<number>()(ofCall),
  /** The numbers of the matching rows, with those of the prompts above them, and of the first match. */
  'trace/find': returning<FoundRows>()(inSession.extend({ filter })),
  'trace/touched': returning<{ files: Touched; hosts: Touched }>()(inSession),
};
