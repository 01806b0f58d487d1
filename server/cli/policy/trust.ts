import { describeFinding } from '../../config/lint';
import { PolicyStore } from '../../config/policy-store';
import { workspacePolicyPath } from '../../config/starter';
import { ENOUGH_CALLS, History } from '../../language/history';
import { Surroundings } from '../../language/surroundings';
import { previewTrust } from '../../language/trust-preview';
import { trustSections } from '../../protocol/words/trust-words';
import { Refusal } from '../../support/errors';
import { findFolders } from '../../support/folders';
import { count, oneLine } from '../../support/text';
import { findWorkspace } from '../../workspace/workspace';
import { EXIT, print, printJson, say } from '../output';
import { confirm } from '../prompt';
import { printPolicyDiff } from './candidates';

export async function trust({ yes = false, json }: { yes?: boolean; json?: boolean }): Promise<void> {
  const folders = findFolders();
  const workspace = findWorkspace(process.cwd(), folders.home);
  const store = new PolicyStore(folders);
  const { errors, files } = store.get(workspace).status;

  for (const error of errors) say(describeFinding(error, process.cwd()));
  if (errors.length > 0) throw new Refusal('fix these errors first');
  const history = new History(folders.state, workspace.root, {}, ENOUGH_CALLS);
  const preview = await previewTrust(store, workspace, new Surroundings(folders), () => history.accesses());
  if (!preview) {
    if (!files.includes(workspacePolicyPath(workspace.root)))
      throw new Refusal('this workspace has no policy to trust; `airlock init` writes one');
    if (yes || !json) store.trustVersionInForce(workspace);
    return json ? printJson({ trusted: true, loosens: [] }) : print('This policy is trusted already.');
  }

  const { digest, ...shown } = preview;
  if (json) {
    if (yes) store.trust(workspace, digest);
    else process.exitCode = EXIT.finding;
    return printJson({ trusted: yes, ...shown });
  }

  // The diff comes first, so that what it means is in sight beside the question.
  for (const { path, before, after } of preview.files) printPolicyDiff(path, before, after);
  for (const { heading, lines } of trustSections(preview)) {
    print(`\n${heading}${lines.length > 0 ? ':' : '.'}`);
    for (const line of lines) print(`  - ${oneLine(line, Infinity)}`);
  }
  print('');
  const failing = preview.failingTests.length;
  if (
    yes ||
    (await confirm(failing > 0 ? `Trust it, with ${count(failing, 'failing test')}?` : 'Trust it?'))
  ) {
    store.trust(workspace, digest);
    print('Trusted.');
  } else {
    process.exitCode = EXIT.finding;
  }
}
