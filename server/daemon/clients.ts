import type { MessageConnection } from 'vscode-jsonrpc/node';
import type { Notifications } from '../protocol/messages';
import type { ReviewQueue } from '../review/queue';
import type { Reviewer } from '../review/reviewers';

export interface Client extends Reviewer {
  connection: MessageConnection;
  /** The roots of the workspaces whose notifications the client gets. It is null until the client attaches. */
  workspaces: Set<string> | null;
}

/** The editors and terminals that are connected, and what they are told. */
export class Clients {
  readonly all = new Set<Client>();
  private reviewsDue = false;

  notifyAbout<N extends Exclude<keyof Notifications, 'review/changed' | 'progress/changed'>>(
    name: N,
    params: Notifications[N],
  ): void {
    for (const client of this.all)
      if (client.workspaces?.has(params.workspace)) this.send(client, name, params);
  }

  /** The roots of the workspaces that any client is attached to. */
  get roots(): Set<string> {
    return new Set([...this.all].flatMap(({ workspaces }) => [...(workspaces ?? [])]));
  }

  statusChanged(): void {
    for (const workspace of this.roots) this.notifyAbout('workspace/changed', { workspace });
  }

  /** Changes that come together make one notification. */
  reviewsChanged(queue: ReviewQueue): void {
    if (this.reviewsDue) return;
    this.reviewsDue = true;
    setImmediate(() => {
      this.reviewsDue = false;
      for (const client of this.all) {
        if (client.workspaces) this.send(client, 'review/changed', { reviews: queue.list(client) });
      }
    });
  }

  private send<N extends keyof Notifications>(
    { connection }: Client,
    name: N,
    params: Notifications[N],
  ): void {
    void connection.sendNotification(name, params);
  }
}
