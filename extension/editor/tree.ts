import * as vscode from 'vscode';
import { describeError } from '../../server/support/errors';
import { plain } from '../text/escape';
import { coalesced } from './refresh';
import { ShownRows } from './shown-rows';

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

function describe(row: Row): string {
  return JSON.stringify({
    ...row,
    tooltip: typeof row.tooltip === 'object' ? row.tooltip.value : row.tooltip,
  });
}

export function createTree(
  id: string,
  roots: NonNullable<Row['children']>,
): { view: vscode.TreeView<Row>; refresh: () => void } {
  const root: Row = { children: roots };
  const shown = new ShownRows<Row>(describe, async (row) => {
    try {
      return (await row.children?.()) ?? [];
    } catch (error) {
      return [{ label: plain(describeError(error)), iconPath: icon('error') }];
    }
  });
  const changed = new vscode.EventEmitter<Row[] | undefined>();
  const view = vscode.window.createTreeView<Row>(id, {
    manageCheckboxStateManually: true,
    treeDataProvider: {
      onDidChangeTreeData: changed.event,
      getTreeItem: (row) => row,
      getChildren: (row) => shown.childrenOf(row ?? root),
    },
  });
  const refresh = coalesced(async () => {
    const stale = view.visible ? await shown.update(root) : [];
    if (stale.length > 0) changed.fire(stale.includes(root) ? undefined : stale);
  }, console.error);
  // These go with the view.
  view.onDidChangeVisibility(refresh);
  view.onDidCollapseElement(({ element }) => shown.closed.add(element));
  view.onDidExpandElement(({ element }) => shown.closed.delete(element) && refresh());
  return { view, refresh };
}
