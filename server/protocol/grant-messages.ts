import * as z from 'zod';
import { ACTIONS } from './decision';
import type { Grant } from './grants';
import { inWorkspace, returning } from './request';

export const grantRequests = {
  /** `lasts` is in milliseconds; by default, it lasts for the session. */
  'grant/make': returning<Grant>()(
    z.object({
      session: z.string(),
      action: z.enum(ACTIONS),
      pattern: z.string(),
      reason: z.string(),
      lasts: z.number().positive().optional(),
    }),
  ),
  'grant/list': returning<Grant[]>()(inWorkspace),
  'grant/revoke': returning<null>()(z.object({ id: z.string() })),
};
