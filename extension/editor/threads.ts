import * as vscode from 'vscode';

export interface ThreadContent {
  uri: vscode.Uri;
  /** A thread with no range belongs to the file, and stands above its first line. */
  range: vscode.Range | undefined;
  label: string;
  comments: vscode.Comment[];
}

/**
 * Shows a comment thread that is open and takes no replies. The editor loses a change that reaches it while it first
 * draws a thread, as happens when it is busy. So the comments are given with the thread itself. The label cannot be,
 * and is given again once the editor has answered a later request.
 */
export function showThread(
  controller: vscode.CommentController,
  { uri, range, label, comments }: ThreadContent,
): vscode.CommentThread {
  // The API's type lacks the thread with no range.
  const thread = controller.createCommentThread(uri, range as vscode.Range, comments);
  const settings = {
    label,
    canReply: false,
    collapsibleState: vscode.CommentThreadCollapsibleState.Expanded,
  };
  void vscode.commands.executeCommand('noop').then(() => (thread.label = label));
  return Object.assign(thread, settings);
}
