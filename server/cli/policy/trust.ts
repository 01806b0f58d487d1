import { describeFinding } from '../../config/lint';
import { PolicyStore } from '../../config/policy-store';
import { workspacePolicyPath } from '../../config/starter';
import { Refusal } from '../../support/errors';
import { findFolders } from '../../support/folders';
import { oneLine } from '../../support/text';
import { findWorkspace } from '../../workspace/workspace';
import { EXIT, print, printJson, say } from '../output';
import { confirm } from '../prompt';

export async function trust({ yes = false, json }: { yes?: boolean; json?: boolean }): Promise<void> {
  const folders = findFolders();
  const workspace = findWorkspace(process.cwd(), folders.home);
  const store = new PolicyStore(folders);
  const { errors, untrusted, files } = store.get(workspace).status;

  for (const error of errors) say(describeFinding(error, process.cwd()));
  if (errors.length > 0) throw new Refusal('fix these errors first');
  if (!untrusted) {
    if (!files.includes(workspacePolicyPath(workspace.root)))
      throw new Refusal('this workspace has no policy to trust; `airlock init` writes one');
    if (yes || !json) store.trustVersionInForce(workspace);
    return json ? printJson({ trusted: true, loosens: [] }) : print('This policy is trusted already.');
  }

  if (json) {
    if (yes) store.trust(workspace, untrusted.digest);
    else process.exitCode = EXIT.finding;
    return printJson({ trusted: yes, loosens: untrusted.loosens });
  }

  print(
    untrusted.loosens.length > 0 ? 'Trusting this policy loosens:' : 'Trusting this policy loosens nothing.',
  );
  for (const sentence of untrusted.loosens) print(`  - ${oneLine(sentence, Infinity)}`);
  if (yes || (await confirm('Trust it?'))) {
    store.trust(workspace, untrusted.digest);
    print('Trusted.');
  } else {
    process.exitCode = EXIT.finding;
  }
}
