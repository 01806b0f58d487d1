// The extension is a client of the daemon. `state/` mirrors what the daemon knows, and each other folder is a
// feature that draws from that state and sends the person's answers back. No feature writes a workspace file.
import * as vscode from 'vscode';
import { describeError } from '../server/support/errors';
import { startActivity } from './activity/activity';
import { startAuthoring } from './authoring/authoring';
import { startBlame } from './blame/blame';
import { startChanges } from './changes/changes';
import { DaemonConnection } from './daemon/daemon-connection';
import { startDraftsByDefault } from './drafts/by-default';
import { startDrafts } from './drafts/drafts';
import { reportUserWrites } from './reporting/user-writes';
import { reportUnsavedFiles } from './reporting/unsaved-files';
import { Workspaces } from './state/workspaces';
import { registerCommands } from './editor/commands';
import { ReadOnlyDocuments } from './editor/read-only-documents';
import { ruleCommands } from './editor/show-rule';
import type { Services } from './state/services';
import { startGrants } from './grants/grants';
import { startRemedies } from './grants/remedies';
import { startInlineReviews } from './inline/inline-reviews';
import { startExplorerMarks } from './marks/explorer-marks';
import { startGutterMarks } from './marks/gutter-marks';
import { offerMcpServers } from './mcp/mcp-servers';
import { Proposals } from './state/proposals';
import { ReviewInView } from './state/review-in-view';
import { TypedComments } from './state/typed-comments';
import { startComments } from './comments/comments';
import { inviteSetUp } from './setup/invitation';
import { startRowDecorations } from './marks/row-decorations';
import { ReviewQueue } from './state/review-queue';
import { startReviews } from './reviews/reviews';
import { OpenSessions } from './state/open-sessions';
import { startSessions } from './sessions/sessions';
import { openFirstReviewIfAsked } from './setup/samples';
import { setupCommands } from './setup/setup';
import { reportPolicySaves } from './reporting/policy-saves';
import { startProgress } from './status/progress';
import { startStatusBar } from './status/status-bar';
import { startTrace } from './trace/trace';

const FEATURES: ((services: Services) => vscode.Disposable[])[] = [
  reportUnsavedFiles,
  reportUserWrites,
  reportPolicySaves,
  startReviews,
  startInlineReviews,
  startComments,
  startDrafts,
  startDraftsByDefault,
  startRowDecorations,
  startExplorerMarks,
  startGutterMarks,
  startBlame,
  startActivity,
  startSessions,
  startGrants,
  startRemedies,
  startTrace,
  startChanges,
  startStatusBar,
  startProgress,
  startAuthoring,
  offerMcpServers,
  inviteSetUp,
  openFirstReviewIfAsked,
  (services) => registerCommands({ ...setupCommands(services), ...ruleCommands(services) }),
];

export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel('Airlock', { log: true });
  const daemon = new DaemonConnection(log);
  const workspaces = new Workspaces(daemon);
  const sessions = new OpenSessions(daemon, workspaces);
  const queue = new ReviewQueue(daemon);
  const proposals = new Proposals(daemon, queue);
  const inView = new ReviewInView(queue);
  const typedComments = new TypedComments(inView);
  const documents = new ReadOnlyDocuments();
  const services = {
    context,
    log,
    daemon,
    workspaces,
    sessions,
    queue,
    proposals,
    inView,
    typedComments,
    documents,
  };
  context.subscriptions.push(daemon, proposals, inView, typedComments, documents);
  for (const start of FEATURES) {
    // Editors that are built on VS Code lack some of its APIs. One missing API must not stop the reviews.
    try {
      context.subscriptions.push(...start(services));
    } catch (error) {
      log.error(`${start.name} failed, so that feature is off: ${describeError(error)}`);
    }
  }
  context.subscriptions.push(log);
  daemon.start();
}
