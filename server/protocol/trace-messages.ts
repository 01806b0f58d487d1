import * as z from 'zod';
import { inWorkspace, returning } from './request';
import type { CallDetails, TracedCall, TracedSession } from './trace';

export const traceRequests = {
  /** Newest first. */
  'trace/sessions': returning<TracedSession[]>()(
    inWorkspace.extend({ limit: z.int().positive().optional() }),
  ),
  /** Oldest first; with `limit`, the last ones. */
  'trace/calls': returning<TracedCall[]>()(
    inWorkspace.extend({ session: z.string(), limit: z.int().positive().optional() }),
  ),
  'trace/call': returning<CallDetails>()(inWorkspace.extend({ session: z.string(), call: z.string() })),
};
