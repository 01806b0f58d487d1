import * as vscode from 'vscode';
import { registerCommands } from '../editor/commands';
import type { Services } from '../state/services';
import { AlertStatus } from './alert-status';
import { exportTrace } from './export';
import type { Destination, PageState } from './page-messages';
import { TracePanel } from './trace-panel';

const VIEW_TYPE = 'airlock.trace';

type Place = Destination & { folder?: string };

export function startTrace(services: Services): vscode.Disposable[] {
  const { daemon, workspaces } = services;
  const panels = new Map<string, TracePanel>();
  const alerts = new AlertStatus(services);

  function adopt(workspace: string, view: vscode.WebviewPanel): TracePanel {
    const panel = new TracePanel(services, workspace, view);
    view.onDidDispose(() => panels.get(workspace) === panel && panels.delete(workspace));
    panels.set(workspace, panel);
    return panel;
  }

  /** After a reload the editor brings a panel back once its tab is shown, with the state that its page had saved. */
  async function deserializeWebviewPanel(
    view: vscode.WebviewPanel,
    state?: Partial<PageState>,
  ): Promise<void> {
    const workspace = state?.workspace;
    if (typeof workspace !== 'string' || panels.has(workspace)) view.dispose();
    else adopt(workspace, view);
  }

  async function show(place: Place = {}): Promise<void> {
    const folder = await workspaces.pickFolder(place.folder);
    if (!folder) return;
    const { workspace } = await daemon.request('workspace/status', { folder });
    const title = ['Trace', workspaces.nameOf(workspace)].filter(Boolean).join(': ');
    // Following a link to a rule hides the panel, and the person expects to find it as they left it.
    const options = { retainContextWhenHidden: true };
    const panel =
      panels.get(workspace) ??
      adopt(workspace, vscode.window.createWebviewPanel(VIEW_TYPE, title, vscode.ViewColumn.Active, options));
    panel.show({ session: place.session, call: place.call, alerts: place.alerts });
  }

  return [
    alerts,
    daemon.on('trace/changed', ({ workspace, session, calls }) =>
      panels.get(workspace)?.changed(session, calls),
    ),
    vscode.window.registerWebviewPanelSerializer(VIEW_TYPE, { deserializeWebviewPanel }),
    ...registerCommands({
      'airlock.showTrace': show,
      'airlock.showCall': show,
      'airlock.exportTrace': (place?: Place) => exportTrace(services, place),
      'airlock.showAlerts': () => show({ ...alerts.takeNewest(), alerts: true }),
    }),
  ];
}
