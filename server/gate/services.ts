import type { PolicyStore } from '../config/policy-store';
import type { Drafts } from '../drafts/drafts';
import type { ReviewQueue } from '../review/queue';
import type { LevelDetector } from '../sandbox/level';
import type { SecretStore } from '../secrets/store';
import type { Pauses } from '../sessions/pauses';
import type { Session } from '../sessions/session';
import type { Sessions } from '../sessions/sessions';
import type { RepositoryGrants } from '../sessions/repository-grants';
import type { Folders } from '../support/folders';
import type { TraceStore } from '../trace/trace-store';
import type { History } from '../workspace/history/history';
import type { Expiries } from './controls/expiries';
import type { NetworkRoutes } from './network/routes';

/**
 * The parts of the daemon, as `daemon/wiring.ts` joins them. The daemon's routes and a person's controls use these
 * directly. An adapter never does, and a kind of call gets what it needs from its `Call`.
 */
export interface Services {
  folders: Folders;
  policies: PolicyStore;
  sessions: Sessions;
  reviews: ReviewQueue;
  traces: TraceStore;
  history: History;
  drafts: Drafts;
  repositoryGrants: RepositoryGrants;
  pauses: Pauses;
  expiries: Expiries;
  secrets: SecretStore;
  routes: NetworkRoutes;
  levels: LevelDetector;
  /** Freezes a session because of one of its calls. `why` follows the word "because". */
  freezeSession: (session: Session, why: string, call: string) => Promise<unknown>;
  /** Tells clients to ask for their workspaces' status again. */
  statusChanged: () => void;
  /** Lets a new, expired or revoked grant reach waiting reviews and open connections. */
  grantsChanged: (session: Session) => void;
  /** Tells clients that a workspace's files changed. */
  filesChanged: (workspace: string) => void;
}
