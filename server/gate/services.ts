import type { PolicyStore } from '../config/policy-store';
import type { ReviewQueue } from '../review/queue';
import type { Pauses } from '../sessions/pauses';
import type { Session } from '../sessions/session';
import type { Sessions } from '../sessions/sessions';
import type { StandingGrants } from '../sessions/standing-grants';
import type { Folders } from '../support/folders';
import type { TraceStore } from '../trace/trace-store';
import type { History } from '../workspace/history/history';
import type { Expiries } from './controls/expiries';
import type { SecretStore } from '../secrets/store';

/** The parts of the daemon that a call passes through. */
export interface Services {
  folders: Folders;
  policies: PolicyStore;
  sessions: Sessions;
  reviews: ReviewQueue;
  traces: TraceStore;
  history: History;
  standing: StandingGrants;
  pauses: Pauses;
  expiries: Expiries;
  secrets: SecretStore;
  /** Tells clients to ask for their workspaces' status again. */
  statusChanged: () => void;
  /** Lets a new, expired or revoked grant reach waiting reviews and open connections. */
  grantsChanged: (session: Session) => void;
  /** Tells clients that a workspace's files changed. */
  filesChanged: (workspace: string) => void;
}
