import * as vscode from 'vscode';
import { count } from '../../server/support/text';

const MINUTES = [5, 15, 30, 60, 120, 240, 480];

/** Asks for a length of time, and returns it in milliseconds, or undefined if the person cancels. */
export async function pickDuration(title: string, placeHolder: string): Promise<number | undefined> {
  const items = MINUTES.map((minutes) => ({
    label: minutes < 60 ? count(minutes, 'minute') : count(minutes / 60, 'hour'),
    lasts: minutes * 60_000,
  }));
  return (await vscode.window.showQuickPick(items, { title, placeHolder, ignoreFocusOut: true }))?.lasts;
}
