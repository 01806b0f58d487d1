// A remedy is the one step with which the user opens something that an agent's command has missed.
import * as z from 'zod';
import type { GrantScope } from '../decision';
import { inWorkspace, returning } from '../transport/request';

/** What `airlock policy allow` can open. */
export const ALLOWED_KINDS = ['file', 'variable', 'socket', 'host'] as const;
export type AllowedKind = (typeof ALLOWED_KINDS)[number];

export type RemedyStep = ({ kind: 'grant' } & GrantScope) | { kind: AllowedKind; value: string };

export interface Remedy {
  /** It is the same for each miss of one thing in one session. */
  id: string;
  session: string;
  agent: string;
  step: RemedyStep;
}

export const remedyRequests = {
  /** Those of the workspace's open sessions, oldest first. */
  'remedy/list': returning<Remedy[]>()(inWorkspace),
  /** The person has taken or declined this one, so its session does not offer it again. */
  'remedy/close': returning<null>()(z.object({ session: z.string(), id: z.string() })),
};
