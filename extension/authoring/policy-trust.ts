import * as vscode from 'vscode';
import type { TrustPreview } from '../../server/protocol/language';
import { trustSections } from '../../server/protocol/words/trust-words';
import { count } from '../../server/support/text';
import { showBriefStatus } from '../editor/commands';
import type { Services } from '../state/services';
import type { LanguageConnection } from './language-connection';
import type { PolicyDiffs } from './policy-diffs';

function headingOf({ loosens, failingTests }: TrustPreview): string {
  const looser = loosens.length > 0 ? `This loosens ${count(loosens.length, 'thing')}` : 'What this changes';
  return failingTests.length > 0 ? `${looser} · ${count(failingTests.length, 'test')} would fail` : looser;
}

/** Enter presses the first button, so that one does not trust. */
async function trustsAnyway(failing: number): Promise<boolean> {
  const answer = await vscode.window.showWarningMessage(
    `Trust a policy with ${count(failing, 'failing test')}?`,
    { modal: true, detail: 'It does not do all that its author expects of it.' },
    'Keep Reading',
    'Trust Anyway',
  );
  return answer === 'Trust Anyway';
}

/** Shows how a workspace's policy has changed and what that does. The tab's button trusts that very text. */
export async function trustPolicy(
  { daemon, workspaces }: Services,
  languageServer: LanguageConnection,
  diffs: PolicyDiffs,
  given?: string,
): Promise<void> {
  const folder = await workspaces.pickFolder(given);
  if (!folder) return;
  const preview = await languageServer.request('airlock/trustPreview', { folder });
  if (!preview) return showBriefStatus('The policy is trusted already');
  const { digest, files, failingTests } = preview;
  await diffs.show({
    kind: 'trust',
    place: folder,
    title: 'Trust this policy?',
    heading: headingOf(preview),
    sections: trustSections(preview),
    files,
    async accept() {
      if (failingTests.length > 0 && !(await trustsAnyway(failingTests.length))) return false;
      await daemon.request('policy/trust', { folder, digest });
      workspaces.refresh();
      showBriefStatus('The policy is trusted');
      return true;
    },
  });
}
