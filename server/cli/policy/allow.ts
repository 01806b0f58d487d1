// Opens one thing that the sandbox withholds, by adding a line to a policy. The notes to an agent advise this command.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, relative, resolve, sep } from 'node:path';
import { plainText, readPolicyFile, userPolicyPath } from '../../config/files';
import { PolicyStore } from '../../config/policy-store';
import { NEW_USER_POLICY, workspacePolicyPath } from '../../config/starter';
import { askerWithoutSession, Judge } from '../../judge/judge';
import { Candidate } from '../../language/candidate';
import { applyEdits, listEdits, ruleEdits } from '../../language/editing/edits';
import { Surroundings } from '../../language/surroundings';
import { escapePath } from '../../policy/matching/path-pattern';
import { patternProblem } from '../../policy/matching/patterns';
import { restricts } from '../../policy/rule';
import { freeName } from '../../policy/yaml/add-rules';
import type { AllowedKind } from '../../protocol/words/remedies';
import { Refusal } from '../../support/errors';
import { findFolders } from '../../support/folders';
import { isBeneath } from '../../support/paths';
import { oneLine } from '../../support/text';
import { canonicalOrSame } from '../../workspace/paths/canonical';
import { findWorkspace } from '../../workspace/workspace';
import { say } from '../output';
import { printPolicyDiff, usable } from './candidates';

/** A policy file's text, as its edits go on. */
class EditedPolicy {
  candidate: Candidate;

  constructor(
    private readonly open: (text: string) => Candidate,
    public text: string,
  ) {
    this.candidate = usable(open(text));
  }

  apply(edits: Parameters<typeof applyEdits>[1]): void {
    this.text = applyEdits(this.text, edits);
    this.candidate = usable(this.open(this.text));
  }

  addToList(keys: string[], value: string): void {
    this.apply(listEdits(this.candidate, keys, value));
  }

  /** Why the access would still not be allowed, with every layer in place. Null where it would be. */
  obstacleTo(action: 'read' | 'net', target: string): string | null {
    const { workspace, surroundings } = this.candidate;
    const asker = askerWithoutSession({ level: 'staged' });
    const judge = new Judge({
      policy: this.candidate.inPlace(),
      workspace,
      folders: surroundings.folders,
      asker,
    });
    const { effect, reason, rule, source } = judge.access({ action, target, cwd: workspace.root });
    const origin = [rule && `rule ${rule}`, source].filter(Boolean).join(', ');
    return effect === 'allow' ? null : `${reason}${origin && ` (${origin})`}`;
  }
}

function allowFile(edited: EditedPolicy, named: string): void {
  const { workspace, layer, entry, files } = edited.candidate;
  const path = canonicalOrSame(resolve(named));
  if (!isBeneath(workspace.root, path))
    throw new Refusal(
      `${oneLine(path)} is not in the workspace; \`airlock grant read\` opens a path outside`,
    );
  const hits = edited.candidate.alone().pool.rules.paths.hits(path, 'read', 'covering');
  const written = files.get(entry)?.spec?.rules?.map(({ name }) => name) ?? [];
  const closing = layer.rules.filter((rule) => {
    const own = hits.filter((hit) => hit.rule === rule);
    return (
      restricts(rule) && own.length > 0 && !own.some(({ except }) => except) && !written.includes(rule.name)
    );
  });
  const pattern = escapePath(relative(workspace.root, path).replaceAll(sep, '/'));
  for (const { name } of closing) edited.addToList(['except', name], pattern);
  const obstacle = edited.obstacleTo('read', path);
  if (obstacle) throw new Refusal(`an exception here would not open ${oneLine(pattern)}: ${obstacle}`);
}

function allowHost(edited: EditedPolicy, host: string): void {
  const problem = /[*/]/.test(host) ? 'name one host, as in `example.com:443`' : patternProblem('net', host);
  if (problem) throw new Refusal(`${oneLine(host)} cannot be allowed: ${problem}`);
  const { layer, entry } = edited.candidate;
  if (!layer.rules.some((rule) => rule.effect === 'allow' && rule.private && rule.net?.includes(host))) {
    const name = freeName('private-host', new Set(layer.rules.map((rule) => rule.name)));
    const rule = {
      name,
      effect: 'allow' as const,
      action: 'net' as const,
      patterns: [host],
      isPrivate: true,
    };
    edited.apply(ruleEdits(edited.candidate, entry, [rule]));
  }
  const obstacle = edited.obstacleTo('net', /:\d+$/.test(host) ? host : `${host}:443`);
  if (obstacle) throw new Refusal(`a rule here would not open ${oneLine(host)}: ${obstacle}`);
}

function allowVariable(edited: EditedPolicy, name: string): void {
  const secret = edited.candidate.inPlace().secrets.find(({ from }) => from.env === name);
  if (secret)
    throw new Refusal(`${name} is the source of the secret ${secret.name}, so it is never passed in`);
  if (!edited.candidate.layer.sandbox.env?.includes(name)) addSetting(edited, 'env', name);
}

function allowSocket(edited: EditedPolicy, path: string): void {
  if (!edited.candidate.layer.sandbox.sockets?.includes(resolve(path)))
    addSetting(edited, 'sockets', resolve(path));
}

/** A file's own list replaces the one that it inherits, so a new list starts with what that held. */
function addSetting(edited: EditedPolicy, key: 'env' | 'sockets', value: string): void {
  const { layer, files, entry } = edited.candidate;
  const inherited = files.get(entry)?.spec?.sandbox?.[key] ? [] : (layer.sandbox[key] ?? []);
  for (const one of [...inherited, value]) edited.addToList(['sandbox', key], one);
}

const EDITS = { file: allowFile, variable: allowVariable, socket: allowSocket, host: allowHost };

export function allow(kind: AllowedKind, value: string, { dryRun }: { dryRun?: boolean }): void {
  const folders = findFolders();
  const workspace = findWorkspace(process.cwd(), folders.home);
  // A workspace's policy may not lend a socket.
  const entry = kind === 'socket' ? userPolicyPath(folders) : workspacePolicyPath(workspace.root);
  const exists = existsSync(entry);
  if (!exists && kind !== 'socket')
    throw new Refusal('this workspace has no policy to add to; `airlock init` writes one');

  const surroundings = new Surroundings(folders);
  const open = (text: string): Candidate =>
    new Candidate(entry, workspace, surroundings, (path) =>
      path === entry ? plainText(text) : readPolicyFile(path),
    );
  const before = exists ? readFileSync(entry, 'utf8') : NEW_USER_POLICY;
  const edited = new EditedPolicy(open, before);
  EDITS[kind](edited, value);
  if (edited.text === before) return say(`${edited.candidate.shown(entry)} allows that already.`);

  printPolicyDiff(edited.candidate.shown(entry), exists ? before : '', edited.text);
  if (dryRun) return;
  mkdirSync(dirname(entry), { recursive: true });
  writeFileSync(entry, edited.text);
  // As in the editor, the person vouches for this one change, and for nothing else that waits for trust.
  const store = new PolicyStore(folders);
  store.saved(workspace, entry, before, edited.text);
  if (store.get(workspace).status.untrusted)
    say('The policy has other changes that wait for trust. `airlock policy trust` puts them all in force.');
}
