import { PolicyStore } from '../config/policy-store';
import { Drafts } from '../drafts/drafts';
import { freeze } from '../gate/controls/freeze';
import { reconsiderConnections } from '../gate/network/connections';
import { Expiries } from '../gate/controls/expiries';
import { Gate } from '../gate/gate';
import { endForbiddenPause } from '../gate/controls/pause';
import { NetworkRoutes } from '../gate/network/routes';
import { LevelDetector } from '../sandbox/level';
import { SecretStore } from '../secrets/store';
import { ReviewQueue } from '../review/queue';
import { Pauses } from '../sessions/pauses';
import type { Session } from '../sessions/session';
import { Sessions } from '../sessions/sessions';
import { RepositoryGrants } from '../sessions/repository-grants';
import type { Folders } from '../support/folders';
import { logError } from '../support/log';
import { type TraceSettings, TraceStore } from '../trace/trace-store';
import { History } from '../workspace/history/history';
import { type Workspace, workspaceAt } from '../workspace/workspace';
import { Clients } from './clients';
import { ProgressBoard } from './progress-board';

/** Agents make and drop worktrees all day. Past this many, those that nobody uses are no longer watched. */
const MAX_WATCHED = 32;

/** The daemon's parts, joined up. */
export class Wiring {
  readonly gate: Gate;
  readonly clients = new Clients();
  readonly progress = new ProgressBoard();
  private readonly watched = new Map<string, Workspace>();

  constructor(folders: Folders) {
    const { clients } = this;
    const policies = new PolicyStore(folders);
    const traces = new TraceStore(folders.state, (root) => this.traceSettings(root));
    const reviews: ReviewQueue = new ReviewQueue(() => clients.reviewsChanged(reviews));
    const sessions = new Sessions(folders, ({ workspace, session }, event) =>
      traces.append(workspace, session, event),
    );
    const filesChanged = (workspace: string): void => clients.notifyAbout('changes/changed', { workspace });
    this.gate = new Gate({
      folders,
      policies,
      traces,
      reviews,
      sessions,
      filesChanged,
      grantsChanged(session) {
        reconsiderConnections(session, policies.get(session.workspace).policy);
        reviews.reconsider();
      },
      history: new History(folders.state),
      drafts: new Drafts(folders.state, (workspace) => clients.notifyAbout('draft/changed', { workspace })),
      repositoryGrants: new RepositoryGrants(folders.state),
      pauses: new Pauses(folders),
      secrets: new SecretStore(folders.home),
      routes: new NetworkRoutes(),
      levels: new LevelDetector(folders.state),
      freezeSession: (session, why, call) => freeze(this.gate.services, [session], why, [call]),
      expiries: new Expiries(() => this.reconsiderAfterExpiry()),
      statusChanged: () => clients.statusChanged(),
    });
    traces.onExpire((workspace, session) => {
      this.gate.services.history.forget(workspace, session).catch(logError);
    });
    traces.onAppend((change) => clients.notifyAbout('trace/changed', change));
  }

  watch(workspace: Workspace): void {
    if (this.watched.has(workspace.root)) return;
    if (this.watched.size >= MAX_WATCHED) this.unwatchUnused();
    this.watched.set(workspace.root, workspace);
    this.gate.services.policies.watch(workspace, () => this.policyChanged());
  }

  /** Lets a change of policy, trust or set-up reach waiting reviews, traces and editors. */
  policyChanged(): void {
    const { sessions, reviews } = this.gate.services;
    // One workspace whose policy cannot be loaded must not keep the change from the others.
    for (const session of sessions.all) this.applyPolicyTo(session).catch(logError);
    for (const workspace of this.watched.values())
      endForbiddenPause(this.gate.services, workspace).catch(logError);
    reviews.reconsider();
    this.clients.statusChanged();
  }

  private unwatchUnused(): void {
    const { sessions, policies } = this.gate.services;
    const used = new Set([...this.clients.roots, ...sessions.all.map(({ workspace }) => workspace.root)]);
    for (const root of this.watched.keys()) {
      if (used.has(root)) continue;
      this.watched.delete(root);
      policies.unwatch(root).catch(logError);
    }
  }

  private reconsiderAfterExpiry(): void {
    const { sessions, grantsChanged } = this.gate.services;
    for (const session of sessions.all) {
      try {
        grantsChanged(session);
      } catch (error) {
        logError(error);
      }
    }
    this.clients.statusChanged();
  }

  private async applyPolicyTo(session: Session): Promise<void> {
    const { policies, traces } = this.gate.services;
    const { policy } = policies.get(session.workspace);
    reconsiderConnections(session, policy);
    if (session.recordedPolicy === policy.hash) return;
    session.recordedPolicy = policy.hash;
    await traces.append(session.workspace.root, session.id, { type: 'policy', policy: policy.hash });
  }

  private traceSettings(root: string): TraceSettings {
    // Every session writes to its trace first of all, so this is where its workspace comes to be watched.
    const workspace = this.watched.get(root) ?? workspaceAt(root);
    this.watch(workspace);
    const { policies, secrets } = this.gate.services;
    const { policy, status } = policies.get(workspace);
    // A file that cannot be read may be the one that asks for traces to be kept longer.
    const retention = status.errors.length > 0 ? { keep: Infinity, size: Infinity } : {};
    return { ...policy.trace, ...retention, secrets: secrets.of(root).values(policy) };
  }
}
