import * as z from 'zod';
import { ACTIONS } from './decision';
import { breakTime, type Grant, grantReason, grantTime } from './grants';
import { inWorkspace, returning } from './transport/request';

const scope = { action: z.enum(ACTIONS), pattern: z.string() };

export const grantRequests = {
  /**
   * `lasts` is in milliseconds; by default, the grant lasts for the session. A grant that could have no effect is
   * refused, unless `airlock verify` sets `isProbe`.
   */
  'grant/make': returning<Grant>()(
    z.object({
      ...scope,
      session: z.string(),
      reason: z.string(),
      lasts: grantTime.optional(),
      isProbe: z.boolean().optional(),
    }),
  ),
  /** With no expiry, for every session in the repository's worktrees. */
  'grant/always': returning<Grant>()(inWorkspace.extend({ ...scope, reason: grantReason })),
  /** Turns the lunch switch on, or sets its time anew. It is turned off as a grant is revoked. */
  'grant/lunch': returning<Grant>()(inWorkspace.extend({ lasts: breakTime, reason: grantReason.optional() })),
  'grant/list': returning<Grant[]>()(inWorkspace),
  'grant/revoke': returning<null>()(z.object({ id: z.string() })),

  'pause/start': returning<{ until: string }>()(inWorkspace.extend({ lasts: breakTime })),
  /** Whether there was one. */
  'pause/end': returning<boolean>()(inWorkspace),
};
