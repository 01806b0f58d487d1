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
import { type Place, SCRIPT, TASK } from './place';

export const SECRET = 'AIRLOCK_VERIFY_TOKEN';

/** The user's own workspace, and the policy in force there. */
export interface Original extends LoadedPolicy {
  workspace: Workspace;
  folders: Folders;
  /** Those that a person gave for always. */
  grants: GrantScope[];
}

interface Written {
  extends?: string | string[];
  secrets?: unknown;
  sandbox?: { sockets?: unknown };
  trace?: { otlp?: unknown };
}

/** A policy file without the settings that lead to real credentials or to another machine. */
function disarmed(text: string, place: Place): string {
  const written = parse(text, { merge: true }) as Written;
  const before = JSON.stringify(written);
  delete written.secrets;
  delete written.sandbox?.sockets;
  delete written.trace?.otlp;
  const parents = [written.extends ?? []].flat();
  if (parents.some((file) => isAbsolute(file)))
    written.extends = parents.map((file) => (isAbsolute(file) ? place.mirror(file) : file));
  return JSON.stringify(written) === before ? text : stringify(written);
}

/** Gives the copy the workspace's trust, and tells whether the workspace has a layer at all. */
function copyTrust({ workspace, folders, status }: Original, place: Place): boolean {
  const entry = workspacePolicyPath(workspace.root);
  const versions = new Versions(folders.state, true);
  const trusted = lastTrusted(versions.history(entry), versions.trust(workspace));
  if (trusted) {
    const texts = Object.entries(trusted).map(([file, text]) => [file, disarmed(text, place)] as const);
    new Versions(place.folders.state, false).addTrust(place.workspace, Object.fromEntries(texts));
  }
  const store = new PolicyStore(place.folders);
  const waiting = store.get(place.workspace).status.untrusted;
  if (waiting && !status.untrusted) store.trust(place.workspace, waiting.digest);
  return trusted !== undefined || existsSync(entry);
}

/**
 * Puts every layer in force in the throwaway place, and says what it changed in them.
 * `allowed` is the server that probes must reach; `lent` is one that only a grant opens.
 */
export function copyPolicy(original: Original, place: Place, allowed: string, lent: string[]): string[] {
  const { folders, status, policy } = original;
  for (const file of status.files)
    place.write(place.mirror(file), disarmed(plainText(readFileSync(file, 'utf8')), place));
  const hasWorkspaceLayer = copyTrust(original, place);
  const copied = (file: string): string[] => (status.files.includes(file) ? [place.mirror(file)] : []);
  const [machine, user] = [copied(folders.machinePolicy), copied(userPolicyPath(folders))];
  const layer = (path: string, content: object): void =>
    place.write(path, stringify({ version: 1, ...content }));

  // The decoy secret needs a user layer, which must not displace what governs in its absence.
  const standIn = !status.governed ? [RECOMMENDED] : user.length > 0 || hasWorkspaceLayer ? [] : machine;
  layer(userPolicyPath(place.folders), {
    extends: [...user, ...standIn],
    secrets: [{ name: SECRET, from: { env: SECRET }, net: allowed }],
  });
  const changes = [`added: a decoy secret, ${SECRET}, for ${allowed}`];
  if (machine.length > 0) {
    const room = [{ run: `bash ${SCRIPT}` }, { write: TASK }, { read: escapePath(place.lent.path) }];
    const rules = [...room, { net: [allowed, ...lent] }].map((targets, index) => ({
      name: `verify-${index}`,
      effect: 'allow',
      ...targets,
    }));
    layer(place.folders.machinePolicy, { extends: machine, rules });
    changes.push("added: room under the machine layer's defaults for the grants below, and no more");
  }

  const copy = new PolicyStore(place.folders).get(place.workspace);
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
