import type * as vscode from 'vscode';
import type { DaemonConnection } from '../daemon/daemon-connection';
import type { TypedComments } from './typed-comments';
import type { Workspaces } from './workspaces';
import type { Proposals } from './proposals';
import type { ReviewInView } from './review-in-view';
import type { ReviewQueue } from './review-queue';
import type { OpenSessions } from './open-sessions';
import type { ReadOnlyDocuments } from '../editor/read-only-documents';

/** The shared objects that every feature receives when it starts. */
export interface Services {
  context: vscode.ExtensionContext;
  log: vscode.LogOutputChannel;
  daemon: DaemonConnection;
  workspaces: Workspaces;
  sessions: OpenSessions;
  queue: ReviewQueue;
  proposals: Proposals;
  inView: ReviewInView;
  typedComments: TypedComments;
  documents: ReadOnlyDocuments;
}
