import { existsSync } from 'node:fs';
import * as vscode from 'vscode';
import type { Action, Effect, GrantScope } from '../../server/protocol/decision';
import type { RuleEdit } from '../../server/protocol/language';
import { Refusal } from '../../server/support/errors';
import { type Commands, showBriefStatus } from '../editor/commands';
import { editorUri } from '../editor/paths';
import type { Services } from '../state/services';
import { plainLabel } from '../text/escape';
import type { LanguageConnection } from './language-connection';
import type { PolicyDiffs } from './policy-diffs';
import { toRange } from './policy-tests';

/** A rule is made from the row of a call or of a grant. */
type RuleSource = { folder: string } & ({ session: string; call: string } | GrantScope);

const EFFECTS: { label: Effect; description: string }[] = [
  { label: 'allow', description: 'with no review' },
  { label: 'ask', description: 'a person decides each time' },
  { label: 'deny', description: 'no grant lifts it' },
];
const MOST_ACCESSES = 200;

async function workspacePolicy(
  { daemon, workspaces }: Services,
  given?: string,
): Promise<vscode.Uri | undefined> {
  const folder = await workspaces.pickFolder(given);
  if (!folder) return undefined;
  const { workspace } = await daemon.request('workspace/status', { folder });
  const uri = editorUri(workspace, '.airlock/policy.yaml');
  if (!existsSync(uri.fsPath))
    throw new Refusal('this workspace has no policy file yet; set Airlock up first');
  return uri;
}

/** The edit stays unsaved: it is the person's save that puts it in force. */
async function apply({ uri, edits, before }: RuleEdit): Promise<void> {
  const editor = await vscode.window.showTextDocument(vscode.Uri.parse(uri), { preview: false });
  const isApplied =
    editor.document.getText() === before &&
    (await editor.edit((builder) => {
      for (const { range, newText } of edits) builder.replace(toRange(range), newText);
    }));
  if (!isApplied) throw new Refusal('the policy has changed meanwhile; try again');
  const last = edits.at(-1);
  if (last) {
    const { start } = toRange(last.range);
    const end = editor.document.validatePosition(start.translate(last.newText.split('\n').length - 1));
    editor.selection = new vscode.Selection(end, end);
    editor.revealRange(new vscode.Range(start, end), vscode.TextEditorRevealType.InCenterIfOutsideViewport);
  }
  showBriefStatus('Save the policy to put it in force');
}

async function chooseAccess(
  { daemon }: Services,
  { folder, session, call }: { folder: string; session: string; call: string },
): Promise<{ action: Action; target: string } | undefined> {
  const details = await daemon.request('trace/call', { folder, session, call });
  const accesses = [details, ...details.accesses].map(({ action, target, effect }) => {
    const label = plainLabel(`${action} ${target}`);
    return [label, { label, description: effect, access: { action, target } }] as const;
  });
  const items = [...new Map(accesses).values()].slice(0, MOST_ACCESSES);
  return (
    items.length === 1
      ? items[0]
      : await vscode.window.showQuickPick(items, { title: 'Make a rule for which access?' })
  )?.access;
}

async function makeRule(
  services: Services,
  languageServer: LanguageConnection,
  source: RuleSource,
): Promise<void> {
  const uri = await workspacePolicy(services, source.folder);
  const subject =
    'pattern' in source
      ? { action: source.action, pattern: source.pattern }
      : await chooseAccess(services, source);
  if (!uri || !subject) return;
  const title = plainLabel(
    `Make a rule: ${subject.action} ${'pattern' in subject ? subject.pattern : subject.target}`,
    80,
  );
  const effect = (await vscode.window.showQuickPick(EFFECTS, { title }))?.label;
  if (!effect) return;
  await vscode.window.showTextDocument(uri, { preview: false });
  await apply(await languageServer.request('airlock/makeRule', { uri: uri.toString(), effect, ...subject }));
}

async function suggestRules(
  services: Services,
  languageServer: LanguageConnection,
  diffs: PolicyDiffs,
  given?: string,
): Promise<void> {
  const uri = given ?? (await workspacePolicy(services))?.toString();
  if (!uri) return;
  const edit = await languageServer.request('airlock/suggest', { uri });
  if (!edit)
    return void vscode.window.showInformationMessage('No approved review could be spared by a narrow rule.');
  await diffs.show({
    kind: 'suggestion',
    place: uri,
    title: 'Suggested rules',
    heading: 'These would have spared approved reviews',
    sections: [{ heading: 'Why these', lines: edit.reasons }],
    files: [{ path: 'policy.yaml', before: edit.before, after: edit.after }],
    accept: () => apply(edit).then(() => true),
  });
}

export function newRuleCommands(
  services: Services,
  languageServer: LanguageConnection,
  diffs: PolicyDiffs,
): Commands {
  return {
    'airlock.makeRule': (source: RuleSource) => makeRule(services, languageServer, source),
    'airlock.suggestRules': (uri?: string) => suggestRules(services, languageServer, diffs, uri),
  };
}
