import * as vscode from 'vscode';
import { count } from '../../server/support/text';

/** The editor loads every file of a tab at once, so a tab with more would be slow. */
export const MOST_FILES_IN_A_TAB = 100;

export interface Comparison {
  /** Names the file in a list of several. */
  label: vscode.Uri;
  before: vscode.Uri;
  after: vscode.Uri;
}

/** Opens one diff with the cursor `at` a place, or several in one tab. `of` is how many there are in all. */
export async function showComparisons(
  title: string,
  comparisons: Comparison[],
  { at, of = 0 }: { at?: vscode.Position; of?: number } = {},
): Promise<void> {
  const [only, second] = comparisons;
  if (only && !second) {
    const selection = at && new vscode.Range(at, at);
    await vscode.commands.executeCommand('vscode.diff', only.before, only.after, title, {
      preview: false,
      selection,
    });
  } else {
    const rows = comparisons.map(({ label, before, after }) => [label, before, after]);
    await vscode.commands.executeCommand('vscode.changes', title, rows);
  }
  if (of > comparisons.length)
    void vscode.window.showWarningMessage(
      `This tab shows ${comparisons.length} of ${count(of, 'file')}. The Airlock views list them all.`,
    );
}

/** Lists a tab's documents. Each diff gives its new side and then its old side. */
function urisOfTab(tab: vscode.Tab | undefined): vscode.Uri[] {
  const input = tab?.input;
  if (input instanceof vscode.TabInputText || input instanceof vscode.TabInputCustom) return [input.uri];
  // The API has no type for a tab of several diffs, but lists them.
  const diffs =
    input instanceof vscode.TabInputTextDiff
      ? [input]
      : ((input as { textDiffs?: vscode.TabInputTextDiff[] } | undefined)?.textDiffs ?? []);
  return diffs.flatMap(({ modified, original }) => [modified, original]);
}

export function activeTabUris(): vscode.Uri[] {
  return urisOfTab(vscode.window.tabGroups.activeTabGroup.activeTab);
}

export function findTabs(shows: (uris: vscode.Uri[]) => boolean): vscode.Tab[] {
  return vscode.window.tabGroups.all.flatMap((group) => group.tabs).filter((tab) => shows(urisOfTab(tab)));
}

export async function closeTabs(shows: (uris: vscode.Uri[]) => boolean): Promise<void> {
  await vscode.window.tabGroups.close(findTabs(shows), true);
}
