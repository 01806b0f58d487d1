import * as vscode from 'vscode';
import type { GrantScope } from '../../server/protocol/decision';
import { Refusal } from '../../server/support/errors';
import { plain } from '../text/escape';

const title = 'Approve for this session';

async function editScope({ action, pattern }: GrantScope): Promise<GrantScope[] | undefined> {
  const typed = await vscode.window.showInputBox({
    title,
    value: pattern,
    prompt: `Until the session ends, "${action}" is allowed for whatever matches this pattern.`,
    ignoreFocusOut: true,
  });
  if (typed === undefined) return undefined;
  return typed.trim() ? [{ action, pattern: typed.trim() }] : [];
}

/** Shows what would be remembered, and lets the person change it. Undefined where they cancel. */
export async function chooseScopes(offered: GrantScope[]): Promise<GrantScope[] | undefined> {
  const [first, second] = offered;
  if (!first) throw new Refusal('this review can only be approved once');
  if (!second) return editScope(first);
  for (let scopes = offered; ;) {
    const choice = await vscode.window.showQuickPick(
      [
        { label: '$(check-all) Approve, and allow all of these', index: -1 },
        ...scopes.map(({ action, pattern }, index) => ({
          label: plain(pattern),
          description: action,
          index,
        })),
      ],
      { title, placeHolder: 'Choose a pattern to change it; empty it to leave it out', ignoreFocusOut: true },
    );
    if (!choice) return undefined;
    const scope = scopes[choice.index];
    if (!scope) return scopes;
    scopes = scopes.toSpliced(choice.index, 1, ...((await editScope(scope)) ?? [scope]));
  }
}
