import * as vscode from 'vscode';
import { describeError } from '../../server/support/errors';
import { plain } from '../text/escape';
import { coalesced } from './refresh';

/** A row of a view. A command that is run on a row is given it, with whatever else it carries. */
export interface Row extends vscode.TreeItem {
  children?: () => Row[] | Promise<Row[]>;
}

export function icon(name: string, color?: string): vscode.ThemeIcon {
  return new vscode.ThemeIcon(name, color ? new vscode.ThemeColor(color) : undefined);
}

export function folded(open: boolean): vscode.TreeItemCollapsibleState {
  return open ? vscode.TreeItemCollapsibleState.Expanded : vscode.TreeItemCollapsibleState.Collapsed;
}

export function createTree(
  id: string,
  roots: NonNullable<Row['children']>,
): { view: vscode.TreeView<Row>; refresh: () => void } {
  const changed = new vscode.EventEmitter<void>();
  const view = vscode.window.createTreeView<Row>(id, {
    manageCheckboxStateManually: true,
    treeDataProvider: {
      onDidChangeTreeData: changed.event,
      getTreeItem: (row) => row,
      async getChildren(row) {
        try {
          return await (row ? row.children?.() : roots());
        } catch (error) {
          return [{ label: plain(describeError(error)), iconPath: icon('error') }];
        }
      },
    },
  });
  return { view, refresh: coalesced(() => changed.fire(), console.error) };
}
