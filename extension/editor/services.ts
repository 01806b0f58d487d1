import type * as vscode from 'vscode';
import type { DaemonLink } from '../daemon/daemon-link';
import type { Workspaces } from '../daemon/workspaces';
import type { Drafts } from '../reviews/drafts';
import type { ReviewQueue } from '../reviews/queue';
import type { OpenSessions } from '../sessions/open-sessions';
import type { ReadOnlyDocuments } from './read-only-documents';

/** What every feature is given. */
export interface Services {
  context: vscode.ExtensionContext;
  log: vscode.LogOutputChannel;
  daemon: DaemonLink;
  workspaces: Workspaces;
  sessions: OpenSessions;
  queue: ReviewQueue;
  drafts: Drafts;
  documents: ReadOnlyDocuments;
}
