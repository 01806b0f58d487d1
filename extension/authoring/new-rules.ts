import { existsSync } from 'node:fs';
import * as vscode from 'vscode';
import { type Effect, type GrantScope, STRICTNESS } from '../../server/protocol/decision';
import { methodOf, type RuleAccess, type RuleEdit } from '../../server/protocol/language';
import { Refusal } from '../../server/support/errors';
import { type Commands, showBriefStatus } from '../editor/commands';
import { editorUri } from '../editor/paths';
import type { Services } from '../state/services';
import { plainLabel } from '../text/escape';
import type { LanguageConnection } from './language-connection';
import type { PolicyDiffs } from './policy-diffs';
import { toRange } from './policy-tests';
import { isReview } from '../../server/protocol/trace';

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

const describeAccess = ({ action, method, target }: RuleAccess): string => `${method ?? action} ${target}`;

async function chooseAccess(
  { daemon }: Services,
  { folder, session, call }: { folder: string; session: string; call: string },
): Promise<RuleAccess | undefined> {
  const details = await daemon.request('trace/call', { folder, session, call });
  const { agent, user, task, time } = details;
  // A review is no access of the agent's, and a command has a decision of its own, whatever it was refused later.
  const accesses = [
    ...(isReview(details) ? [] : [{ ...details, ...details.admission, connection: undefined }]),
    ...details.accesses,
  ].map((traced) => {
    const { action, target, effect, rule, connection } = traced;
    const access: RuleAccess = {
      action,
      target,
      rule,
      agent,
      user,
      time,
      task: task ?? undefined,
      shell: details.shell,
      method: methodOf(details, traced),
      address: connection?.address ?? undefined,
      args: action === 'tool' ? details.args : undefined,
    };
    const label = plainLabel(describeAccess(access));
    return [label, { label, description: effect, access }] as const;
  });
  // What was refused or asked about is the likeliest to want a rule.
  const items = [...new Map(accesses).values()]
    .sort((a, b) => STRICTNESS[b.description] - STRICTNESS[a.description])
    .slice(0, MOST_ACCESSES);
  if (items.length === 0) throw new Refusal('no rule decides a review: choose the call that made the change');
  const title = 'Make a rule for which access?';
  const access = (items.length === 1 ? items[0] : await vscode.window.showQuickPick(items, { title }))
    ?.access;
  return access && chooseReach(access);
}

/** A request's rule keeps its method and its path, unless the person wants one for the whole host. */
async function chooseReach(access: RuleAccess): Promise<RuleAccess | undefined> {
  if (access.action !== 'net' || !/^https?:\/\//i.test(access.target) || !URL.canParse(access.target))
    return access;
  const { origin, hostname, pathname, port, protocol } = new URL(access.target);
  const host = {
    ...access,
    method: undefined,
    target: `${hostname}:${port || (protocol === 'https:' ? 443 : 80)}`,
  };
  const items = [
    {
      label: plainLabel(describeAccess({ ...access, target: origin + pathname })),
      description: 'and the paths beneath it',
      access,
    },
    { label: plainLabel(hostname), description: 'every method and path', access: host },
  ];
  return (await vscode.window.showQuickPick(items, { title: 'Make a rule for how much?' }))?.access;
}

async function makeRule(
  services: Services,
  languageServer: LanguageConnection,
  diffs: PolicyDiffs,
  source: RuleSource,
): Promise<void> {
  const uri = await workspacePolicy(services, source.folder);
  const subject =
    'pattern' in source
      ? { action: source.action, pattern: source.pattern }
      : await chooseAccess(services, source);
  if (!uri || !subject) return;
  const what = 'pattern' in subject ? `${subject.action} ${subject.pattern}` : describeAccess(subject);
  const title = plainLabel(`Make a rule: ${what}`, 80);
  const effect = (await vscode.window.showQuickPick(EFFECTS, { title }))?.label;
  if (!effect) return;
  await vscode.window.showTextDocument(uri, { preview: false });
  const edit = await languageServer.request('airlock/makeRule', { uri: uri.toString(), effect, ...subject });
  // An edit that also changes another rule is more than the person asked for, so they see it first.
  if (edit.reasons.length === 0) await apply(edit);
  else await offer(diffs, edit, 'New rule', 'This needs an exception to another rule');
}

function offer(diffs: PolicyDiffs, edit: RuleEdit, title: string, heading: string): Promise<void> {
  return diffs.show({
    kind: 'suggestion',
    place: edit.uri,
    title,
    heading,
    sections: [{ heading: 'Why', lines: edit.reasons }],
    files: [{ path: 'policy.yaml', before: edit.before, after: edit.after }],
    accept: () => apply(edit).then(() => true),
  });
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
  await offer(diffs, edit, 'Suggested rules', 'These would have spared approved reviews');
}

export function newRuleCommands(
  services: Services,
  languageServer: LanguageConnection,
  diffs: PolicyDiffs,
): Commands {
  return {
    'airlock.makeRule': (source: RuleSource) => makeRule(services, languageServer, diffs, source),
    'airlock.suggestRules': (uri?: string) => suggestRules(services, languageServer, diffs, uri),
  };
}
