import * as vscode from 'vscode';
import { startActivity } from './activity/activity';
import { startAuthoring } from './authoring/authoring';
import { startChanges } from './changes/changes';
import { DaemonLink } from './daemon/daemon-link';
import { reportOwnWrites } from './daemon/own-writes';
import { reportUnsavedFiles } from './daemon/unsaved-files';
import { Workspaces } from './daemon/workspaces';
import { registerCommands } from './editor/commands';
import { ReadOnlyDocuments } from './editor/read-only-documents';
import { ruleCommands } from './editor/rules';
import type { Services } from './editor/services';
import { startGrants } from './grants/grants';
import { startInlineReviews } from './inline/inline-reviews';
import { startExplorerMarks } from './marks/explorer-marks';
import { startGutterMarks } from './marks/gutter-marks';
import { offerMcpServers } from './mcp/mcp-servers';
import { Drafts } from './reviews/drafts';
import { ReviewQueue } from './reviews/queue';
import { startReviews } from './reviews/reviews';
import { OpenSessions } from './sessions/open-sessions';
import { startSessions } from './sessions/sessions';
import { setupCommands } from './setup/setup';
import { reportPolicySaves } from './status/policy-saves';
import { startStatusBar } from './status/status-bar';
import { startTrace } from './trace/trace';

const features: ((services: Services) => vscode.Disposable[])[] = [
  reportUnsavedFiles,
  reportOwnWrites,
  reportPolicySaves,
  startReviews,
  startInlineReviews,
  startExplorerMarks,
  startGutterMarks,
  startActivity,
  startSessions,
  startGrants,
  startTrace,
  startChanges,
  startStatusBar,
  startAuthoring,
  offerMcpServers,
  (services) => registerCommands({ ...setupCommands(services), ...ruleCommands }),
];

export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel('Airlock', { log: true });
  const daemon = new DaemonLink(log);
  const workspaces = new Workspaces(daemon);
  const sessions = new OpenSessions(daemon, workspaces);
  const queue = new ReviewQueue(daemon);
  const drafts = new Drafts(daemon, queue, context.workspaceState);
  const documents = new ReadOnlyDocuments();
  const services = { context, log, daemon, workspaces, sessions, queue, drafts, documents };
  context.subscriptions.push(daemon, drafts, documents, ...features.flatMap((start) => start(services)), log);
  daemon.start();
}
