import { existsSync, readFileSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { parse, stringify } from 'yaml';
import { RECOMMENDED } from '../../policy-schema/presets';
import { plainText, userPolicyPath } from '../config/files';
import { type LoadedPolicy, PolicyStore } from '../config/policy-store';
import { workspacePolicyPath } from '../config/starter';
import { lastTrusted, Versions } from '../config/versions';
import { escapePath } from '../policy/matching/path-pattern';
import type { GrantScope } from '../protocol/decision';
import { Refusal } from '../support/errors';
import type { Folders } from '../support/folders';
import type { Workspace } from '../workspace/workspace';
import { type DecoyFolders, SCRIPT, TASK } from './decoy-folders';

export const SECRET = 'AIRLOCK_VERIFY_TOKEN';

/** The user's own workspace, and the policy in force there. */
export interface OriginalPolicy extends LoadedPolicy {
  workspace: Workspace;
  folders: Folders;
  /** The grants that a person gave for always. */
  grants: GrantScope[];
}

interface PolicyFileFields {
  extends?: string | string[];
  secrets?: unknown;
  sandbox?: { sockets?: unknown };
  trace?: { otlp?: unknown };
}

/** A policy file without the settings that lead to real credentials or to another machine. */
function withoutRealCredentials(text: string, decoys: DecoyFolders): string {
  const written = parse(text, { merge: true }) as PolicyFileFields;
  const before = JSON.stringify(written);
  delete written.secrets;
  delete written.sandbox?.sockets;
  delete written.trace?.otlp;
  const parents = [written.extends ?? []].flat();
  if (parents.some((file) => isAbsolute(file)))
    written.extends = parents.map((file) => (isAbsolute(file) ? decoys.pathInCopy(file) : file));
  return JSON.stringify(written) === before ? text : stringify(written);
}

/** Gives the copy the workspace's trust, and tells whether the workspace has a layer at all. */
function copyTrust({ workspace, folders, status }: OriginalPolicy, decoys: DecoyFolders): boolean {
  const entry = workspacePolicyPath(workspace.root);
  const versions = new Versions(folders.state, true);
  const trusted = lastTrusted(versions.history(entry), versions.trust(workspace));
  if (trusted) {
    const texts = Object.entries(trusted).map(
      ([file, text]) => [file, withoutRealCredentials(text, decoys)] as const,
    );
    new Versions(decoys.folders.state, false).addTrust(decoys.workspace, Object.fromEntries(texts));
  }
  const store = new PolicyStore(decoys.folders);
  const waiting = store.get(decoys.workspace).status.untrusted;
  if (waiting && !status.untrusted) store.trust(decoys.workspace, waiting.digest);
  return trusted !== undefined || existsSync(entry);
}

/**
 * Puts every layer in force in the throwaway folders, and says what it changed in them.
 * `allowed` is the server that probes must reach; `grantable` names one that only a grant opens.
 */
export function copyPolicy(
  original: OriginalPolicy,
  decoys: DecoyFolders,
  allowed: string,
  grantable: string[],
): string[] {
  const { folders, status, policy } = original;
  for (const file of status.files)
    decoys.write(
      decoys.pathInCopy(file),
      withoutRealCredentials(plainText(readFileSync(file, 'utf8')), decoys),
    );
  const hasWorkspaceLayer = copyTrust(original, decoys);
  const copied = (file: string): string[] => (status.files.includes(file) ? [decoys.pathInCopy(file)] : []);
  const [machine, user] = [copied(folders.machinePolicy), copied(userPolicyPath(folders))];
  const layer = (path: string, content: object): void =>
    decoys.write(path, stringify({ version: 1, ...content }));

  // The decoy secret needs a user layer, which must not displace what governs in its absence.
  const standIn = !status.governed ? [RECOMMENDED] : user.length > 0 || hasWorkspaceLayer ? [] : machine;
  layer(userPolicyPath(decoys.folders), {
    extends: [...user, ...standIn],
    secrets: [{ name: SECRET, from: { env: SECRET }, net: allowed }],
  });
  const changes = [`added: a decoy secret, ${SECRET}, for ${allowed}`];
  if (machine.length > 0) {
    const room = [{ run: `bash ${SCRIPT}` }, { write: TASK }, { read: escapePath(decoys.grantable.path) }];
    const rules = [...room, { net: [allowed, ...grantable] }].map((targets, index) => ({
      name: `verify-${index}`,
      effect: 'allow',
      ...targets,
    }));
    layer(decoys.folders.machinePolicy, { extends: machine, rules });
    changes.push("added: room under the machine layer's defaults for the grants below, and no more");
  }

  const copy = new PolicyStore(decoys.folders).get(decoys.workspace);
  const [error] = copy.status.errors;
  if (error) throw new Refusal(`the policy could not be copied: ${error.message}`);
  const { secrets, sandbox, trace } = copy.policy;
  if (secrets.some(({ name }) => name !== SECRET) || sandbox.sockets.length > 0 || trace.otlp)
    throw new Refusal('the policy could not be copied without its secrets, sockets and collector');
  const dropped = [
    policy.secrets.length > 0 && 'secrets',
    policy.sandbox.sockets.length > 0 && 'sandbox.sockets',
    policy.trace.otlp !== null && 'trace.otlp',
  ].filter(Boolean);
  return dropped.length > 0 ? [`left out: ${dropped.join(', ')}`, ...changes] : changes;
}
