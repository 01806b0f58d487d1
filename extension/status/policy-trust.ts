import * as vscode from 'vscode';
import { oneLine } from '../../server/support/text';
import { confirm, showBriefStatus } from '../editor/commands';
import type { Services } from '../state/services';

const MOST_LOOSENINGS_IN_A_DIALOG = 15;

/** Shows what a workspace's policy would loosen, and trusts that very text if the person agrees. */
export async function trustPolicy(
  { daemon, workspaces, documents }: Services,
  given?: string,
): Promise<void> {
  const folder = await workspaces.pickFolder(given);
  if (!folder) return;
  const { untrusted } = (await daemon.request('workspace/status', { folder })).policy;
  if (!untrusted) return showBriefStatus('The policy is trusted already');
  const { digest, loosens } = untrusted;
  const summary = loosens.map((line) => `• ${oneLine(line, 2000)}`).join('\n') || 'It loosens nothing.';
  let trusted: boolean;
  if (loosens.length <= MOST_LOOSENINGS_IN_A_DIALOG) {
    trusted = await confirm("Trust this workspace's policy?", summary, 'Trust');
  } else {
    await documents.show('What the policy loosens.txt', digest, summary);
    const options = {
      title: "Trust this workspace's policy, with all that the open tab lists?",
      ignoreFocusOut: true,
    };
    trusted = (await vscode.window.showQuickPick(['Cancel', 'Trust'], options)) === 'Trust';
  }
  if (!trusted) return;
  await daemon.request('policy/trust', { folder, digest });
  workspaces.refresh();
}
