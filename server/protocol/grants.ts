import type { GrantScope } from './decision';

/** A person's standing yes. It ends with its session. */
export interface Grant extends GrantScope {
  id: string;
  session: string;
  /** The subagent that holds it; null for the agent itself. Neither has the other's grants. */
  holder: string | null;
  approver: string;
  reason: string;
  expires: string | null;
}
