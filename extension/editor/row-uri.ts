import * as vscode from 'vscode';
import type { ChangeKind } from '../../server/protocol/reviews';

const SCHEME = 'airlock-row';

export interface RowMarks {
  kind: ChangeKind | 'rename';
  isViewed?: boolean;
  isSkipped?: boolean;
  hasConflict?: boolean;
}

/** A row gets its file icon, colour and badge from an address, so this one carries the marks that it should show. */
export function rowUri(path: string, marks: RowMarks): vscode.Uri {
  return vscode.Uri.from({ scheme: SCHEME, path: path.replace(/^\/*/, '/'), query: JSON.stringify(marks) });
}

export function marksOfRow(uri: vscode.Uri): RowMarks | undefined {
  return uri.scheme === SCHEME && uri.query ? (JSON.parse(uri.query) as RowMarks) : undefined;
}
