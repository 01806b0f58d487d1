import * as vscode from 'vscode';
import type { AlertGroup } from '../../server/protocol/trace';
import { alertHeading } from '../../server/trace-view/wording';
import { count } from '../../server/support/text';
import { markdown } from '../editor/commands';
import { coalesced } from '../editor/refresh';
import type { Services } from '../state/services';
import { markdownText } from '../text/escape';

const REFRESH_MS = 1000;

interface UnseenAlerts {
  folder: string;
  session: string;
  groups: AlertGroup[];
}

/** One status bar item for the alerts that nobody has looked at. It never pops anything up. */
export class AlertStatus implements vscode.Disposable {
  private readonly item = vscode.window.createStatusBarItem('airlock.alerts', vscode.StatusBarAlignment.Left);
  /** This maps each session that has new events to its folder. */
  private readonly changed = new Map<string, string>();
  /** This is keyed by session, and the session with the newest alerts comes last. */
  private readonly unseen = new Map<string, UnseenAlerts>();
  private readonly seenUntil = new Map<string, string>();
  private readonly windowOpened = new Date().toISOString();
  private readonly subscription: vscode.Disposable;

  constructor(private readonly services: Services) {
    this.item.name = 'Airlock Alerts';
    this.item.command = 'airlock.showAlerts';
    const refresh = coalesced(() => this.load(), services.daemon.logFailure, REFRESH_MS);
    this.subscription = services.daemon.on('trace/changed', ({ workspace, session }) => {
      this.changed.set(session, workspace);
      refresh();
    });
  }

  /** Returns the session with the newest unseen alerts, and counts them as seen. */
  takeNewest(): UnseenAlerts | undefined {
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
      const groups = all.filter(({ time }) => time > (this.seenUntil.get(session) ?? this.windowOpened));
      this.unseen.delete(session);
      if (groups.length > 0) this.unseen.set(session, { folder, session, groups });
      this.draw();
    }
  }

  private draw(): void {
    const groups = [...this.unseen.values()].flatMap((each) => each.groups);
    if (groups.length === 0) return this.item.hide();
    // A first connection to a host is worth knowing, but does not deserve a warning colour.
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
