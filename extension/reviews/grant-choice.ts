import * as vscode from 'vscode';
import type { GrantScope } from '../../server/protocol/decision';
import type { Approval } from '../../server/protocol/reviews';
import { Refusal } from '../../server/support/errors';
import { pickDuration } from '../editor/duration-picker';
import { plainLabel } from '../text/escape';

const SPANS = {
  session: { title: 'Approve for this session', until: 'Until the session ends' },
  while: { title: 'Approve for a while', until: 'For the time that you give next' },
  always: { title: 'Approve always', until: 'In every session of this repository, until you revoke it' },
};

/** How long an answer is remembered. */
export type GrantSpan = keyof typeof SPANS;

async function editScope(
  { action, pattern }: GrantScope,
  span: GrantSpan,
): Promise<GrantScope[] | undefined> {
  const typed = await vscode.window.showInputBox({
    title: SPANS[span].title,
    value: pattern,
    prompt: `${SPANS[span].until}, "${action}" is allowed for whatever matches this pattern.`,
    ignoreFocusOut: true,
  });
  if (typed === undefined) return undefined;
  return typed.trim() ? [{ action, pattern: typed.trim() }] : [];
}

async function chooseScopes(offered: GrantScope[], span: GrantSpan): Promise<GrantScope[] | undefined> {
  const [first, second] = offered;
  if (!first) throw new Refusal('this review can only be approved once');
  if (!second) return editScope(first, span);
  for (let scopes = offered; ;) {
    const choice = await vscode.window.showQuickPick(
      [
        { label: '$(check-all) Approve, and allow all of these', index: -1 },
        ...scopes.map(({ action, pattern }, index) => ({
          label: plainLabel(pattern),
          description: action,
          index,
        })),
      ],
      {
        title: SPANS[span].title,
        placeHolder: 'Choose a pattern to change it; empty it to leave it out',
        ignoreFocusOut: true,
      },
    );
    if (!choice) return undefined;
    const scope = scopes[choice.index];
    if (!scope) return scopes;
    scopes = scopes.toSpliced(choice.index, 1, ...((await editScope(scope, span)) ?? [scope]));
  }
}

/** Shows the grants that would be made, and lets the person change them. It returns undefined if they cancel. */
export async function chooseGrants(
  offered: GrantScope[],
  span: GrantSpan,
): Promise<Pick<Approval, 'remember' | 'lasts' | 'reason'> | undefined> {
  const remember = await chooseScopes(offered, span);
  if (!remember?.length || span === 'session') return remember && { remember };
  const { title } = SPANS[span];
  if (span === 'while') {
    const lasts = await pickDuration(title, 'For how long? It also ends with the session.');
    return lasts === undefined ? undefined : { remember, lasts };
  }
  const reason = await vscode.window.showInputBox({
    title: `${title}: why?`,
    prompt: 'The reason shows in the Grants view and in the trace.',
    placeHolder: 'Reason (optional)',
    ignoreFocusOut: true,
  });
  return reason === undefined ? undefined : { remember, lasts: 'always', reason };
}
