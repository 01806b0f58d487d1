import * as vscode from 'vscode';
import { describeError, Refusal } from '../../server/support/errors';
import { plainLabel } from '../text/escape';
import { coalesced } from './refresh';
import { ShownRows } from './shown-rows';

/** A row of a view. A row's buttons pass the row to their command, so it can carry that command's arguments. */
export interface Row extends vscode.TreeItem {
  children?: () => Row[] | Promise<Row[]>;
}

export function icon(name: string, color?: string): vscode.ThemeIcon {
  return new vscode.ThemeIcon(name, color ? new vscode.ThemeColor(color) : undefined);
}

export function collapsibleState(isExpanded: boolean): vscode.TreeItemCollapsibleState {
  return isExpanded ? vscode.TreeItemCollapsibleState.Expanded : vscode.TreeItemCollapsibleState.Collapsed;
}

/** Wraps a row's command. The editor passes no row if it was redrawing the view at the moment of the click. */
export function onRow<Clicked>(act: (row: Clicked) => unknown): (row: Clicked | undefined) => unknown {
  return (row) => {
    if (!row) throw new Refusal('the list changed during your click, so nothing was done');
    return act(row);
  };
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
      return [{ label: plainLabel(describeError(error)), iconPath: icon('error') }];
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
  // The view disposes of these listeners.
  view.onDidChangeVisibility(refresh);
  view.onDidCollapseElement(({ element }) => shown.setCollapsed(element, true));
  view.onDidExpandElement(({ element }) => {
    shown.setCollapsed(element, false);
    refresh();
  });
  return { view, refresh };
}
