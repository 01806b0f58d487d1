import * as vscode from 'vscode';
import type { AlertGroup } from '../../server/protocol/trace';
import { alertHeading } from '../../server/trace-view/wording';
import { count } from '../../server/support/text';
import { markdown } from '../editor/commands';
import { coalesced } from '../editor/refresh';
import type { Services } from '../editor/services';
import { markdownText } from '../text/escape';

const REFRESH_MS = 1000;

interface Unseen {
  folder: string;
  session: string;
  groups: AlertGroup[];
}

/** One status bar item for the alerts that nobody has looked at. It never pops anything up. */
export class AlertStatus implements vscode.Disposable {
  private readonly item = vscode.window.createStatusBarItem('airlock.alerts', vscode.StatusBarAlignment.Left);
  /** The folders of the sessions that have new events. */
  private readonly changed = new Map<string, string>();
  /** By session, the most recent last. */
  private readonly unseen = new Map<string, Unseen>();
  private readonly seenUntil = new Map<string, string>();
  private readonly opened = new Date().toISOString();
  private readonly subscription: vscode.Disposable;

  constructor(private readonly services: Services) {
    this.item.name = 'Airlock Alerts';
    this.item.command = 'airlock.showAlerts';
    const refresh = coalesced(() => this.load(), services.daemon.report, REFRESH_MS);
    this.subscription = services.daemon.on('trace/changed', ({ workspace, session }) => {
      this.changed.set(session, workspace);
      refresh();
    });
  }

  /** The session with the newest unseen alerts, which count as seen from now on. */
  take(): Unseen | undefined {
    const next = [...this.unseen.values()].at(-1);
    if (!next) return undefined;
    this.seenUntil.set(next.session, new Date().toISOString());
    this.unseen.delete(next.session);
    this.draw();
    return next;
  }

  dispose(): void {
    this.subscription.dispose();
    this.item.dispose();
  }

  private async load(): Promise<void> {
    const changed = [...this.changed];
    this.changed.clear();
    for (const [session, folder] of changed) {
      const all = await this.services.daemon.request('trace/alerts', { folder, session });
      const groups = all.filter(({ time }) => time > (this.seenUntil.get(session) ?? this.opened));
      this.unseen.delete(session);
      if (groups.length > 0) this.unseen.set(session, { folder, session, groups });
      this.draw();
    }
  }

  private draw(): void {
    const groups = [...this.unseen.values()].flatMap((each) => each.groups);
    if (groups.length === 0) return this.item.hide();
    // A new host alone is news, not trouble.
    const serious = groups.some(({ kind }) => kind !== 'new-host');
    const lines = groups
      .slice(-10)
      .map(
        (group) =>
          `**${markdownText(alertHeading(group))}** ${markdownText(group.messages.at(-1) ?? '', 200)}`,
      );
    this.item.text = `$(${serious ? 'warning' : 'info'}) ${count(groups.length, 'agent alert')}`;
    this.item.backgroundColor = serious
      ? new vscode.ThemeColor('statusBarItem.warningBackground')
      : undefined;
    this.item.tooltip = markdown(lines.join('\n\n'));
    this.item.show();
  }
}
