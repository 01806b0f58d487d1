import * as z from 'zod';
import { ACTIONS } from './decision';
import { inWorkspace, returning } from './request';
import {
  type AlertGroup,
  type CallDetails,
  OUTCOMES,
  type Touched,
  type TracedCall,
  type TracedSession,
} from './trace';
import type { TraceEntry, TraceOverview, TraceRow } from './trace-panel';

const inSession = inWorkspace.extend({ session: z.string() });
const ofCall = inSession.extend({ call: z.string() });
const limit = z.int().positive().optional();
const row = z.int().nonnegative();
const part = z.string().max(4096).optional();
const filter = z.object({
  outcome: z.enum(OUTCOMES).optional(),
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

  'trace/overview': returning<TraceOverview>()(inSession),
  'trace/rows': returning<TraceRow[]>()(inSession.extend({ rows: z.array(row).max(1000) })),
  'trace/entry': returning<TraceEntry>()(inSession.extend({ row })),
  /** The number of a call's row. */
  'trace/locate': returning<number>()(ofCall),
  /** The numbers of the matching rows, and of the prompts above them. */
  'trace/find': returning<number[]>()(inSession.extend({ filter })),
  'trace/touched': returning<{ files: Touched; hosts: Touched }>()(inSession),
};
