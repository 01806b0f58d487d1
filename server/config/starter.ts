import { join } from 'node:path';
import { RECOMMENDED } from '../../policy-schema/presets';

export const NEW_USER_POLICY = '# Your own policy, which holds in every workspace.\nversion: 1\n';

export function workspacePolicyPath(root: string): string {
  return join(root, '.airlock', 'policy.yaml');
}

export function starterPolicy(write: 'ask' | 'allow'): string {
  return `# What AI agents may do in this workspace. To try it: airlock check write README.md
version: 1
extends: [${RECOMMENDED}]

defaults:
  write: ${write} # ask: review each edit before it lands. allow: look over the changes afterwards.

rules:
  # - name: edit-tests
  #   effect: allow
  #   write: [test]
  #
  # - name: no-release
  #   effect: deny
  #   run: [npm publish]
  #   reason: Releases go through CI.
`;
}
