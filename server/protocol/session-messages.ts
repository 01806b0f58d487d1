import * as z from 'zod';
import { inWorkspace, returning } from './request';
import type { SessionIdentity } from './trace';

export const sessionRequests = {
  'session/start': returning<SessionIdentity>()(
    inWorkspace.extend({ agent: z.string(), task: z.string().optional() }),
  ),
  /** The open sessions of the workspace. */
  'session/list': returning<SessionIdentity[]>()(inWorkspace),
  /** Returns what could not be cleaned up. */
  'session/end': returning<string[]>()(z.object({ session: z.string() })),
};
