import * as vscode from 'vscode';
import { registerCommands } from '../editor/commands';
import type { Services } from '../state/services';
import { AlertStatus } from './alert-status';
import type { Destination } from './page-messages';
import { TracePanel } from './trace-panel';

type Place = Destination & { folder?: string };

export function startTrace(services: Services): vscode.Disposable[] {
  const { daemon, workspaces } = services;
  const panels = new Map<string, TracePanel>();
  const alerts = new AlertStatus(services);

  async function show(place: Place = {}): Promise<void> {
    const folder = await workspaces.pickFolder(place.folder);
    if (!folder) return;
    const { workspace } = await daemon.request('workspace/status', { folder });
    let panel = panels.get(workspace);
    if (!panel) {
      panel = new TracePanel(services, workspace);
      panel.panel.onDidDispose(() => panels.delete(workspace));
      panels.set(workspace, panel);
    }
    panel.show({ session: place.session, call: place.call, alerts: place.alerts });
  }

  return [
    alerts,
    daemon.on('trace/changed', ({ workspace, session, calls }) =>
      panels.get(workspace)?.changed(session, calls),
    ),
    new vscode.Disposable(() => panels.forEach(({ panel }) => void panel.dispose())),
    ...registerCommands({
      'airlock.showTrace': show,
      'airlock.showCall': show,
      'airlock.showAlerts': () => show({ ...alerts.takeNewest(), alerts: true }),
    }),
  ];
}
