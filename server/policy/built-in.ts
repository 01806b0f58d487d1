// These rules hold under every policy, and no file can disable them. They protect Airlock itself, and the files from
// which git, editors and agents later run code outside the sandbox.
import { basename, normalize, sep } from 'node:path';
import { AGENT_NOTES, AGENT_SETTINGS, FOLDERS_WITH_AGENT_SETTINGS } from '../../policy-schema/agent-settings';
import type { RuleSpec, SecretSpec } from '../../policy-schema/schema';
import { DEPENDENCY_FOLDERS } from '../protocol/dependency-folders';
import { isHarmlessGitChange } from '../shell/git-settings';
import { isWithin } from '../support/paths';
import { escapePath } from './matching/path-pattern';
import { foldCase } from './matching/path-trie';
import { type Access, type Asker, isFileAccess, type Rule } from './rule';
import { type Site } from './site';

export const BUILT_IN_PREFIX = 'built-in:';

const IN_DEPENDENCIES = `**/{${DEPENDENCY_FOLDERS.join(',')}}`;

const SYSTEM_FOLDERS = [
  '/{usr,bin,sbin,lib,lib32,lib64,nix/store,opt/homebrew,System/Library,Library/Developer}',
  '/etc/{alternatives,ssl/certs,ssl/cert.pem,ssl/openssl.cnf,pki/ca-trust,pki/tls/certs,ca-certificates}',
  '/etc/{ld.so.cache,ld.so.conf,ld.so.conf.d,localtime,timezone,os-release,debian_version,fonts,terminfo}',
  '/etc/{passwd,group,hosts,hostname,nsswitch.conf,resolv.conf,protocols,services,mime.types,shells}',
  '/etc/{java-*,perl,python3*,maven/m2.conf,maven/logging,magic,inputrc,locale.alias}',
];

const GIT_FOLDERS = '.git/{.,modules/**,worktrees/*}';

function builtIn(spec: RuleSpec, holds?: Rule['holds']): Rule {
  const name = BUILT_IN_PREFIX + spec.name;
  return { ...spec, name, key: name, source: null, origin: 'built-in', holds };
}

/** Asks about writes to these paths, at any depth outside dependency folders. */
function critical(name: string, paths: string[], reason: string, holds?: Rule['holds']): Rule {
  const write = paths.map((path) => `**/${path}`);
  const except = paths.map((path) => `${IN_DEPENDENCIES}/**/${path}`);
  return builtIn({ name, effect: 'ask', risk: 'critical', write, except, reason }, holds);
}

function exactly(path: string): string {
  return escapePath(path.replaceAll(sep, '/'));
}

export function inTempFolder(path: string, { tempFolder }: Asker): boolean {
  return tempFolder !== undefined && isWithin(tempFolder, path);
}

/** Whether git wrote it to set up a submodule that the user's own commit declares. */
function isGitRecord(access: Access): boolean {
  return isFileAccess(access) && access.routine?.() === 'git-records';
}

/** Policies and agents' settings get no such exception, because another branch may not govern the agent at all. */
function isNewToTheUser(access: Access): boolean {
  return !(isFileAccess(access) && access.isOnBranch) && !isGitRecord(access);
}

/** Git writes this for each linked worktree, to say that it shares its repository's own configuration. */
function isPlainWorktreeRecord(access: Access): boolean {
  const isRecord =
    access.action === 'write' && /[\\/]\.git[\\/]worktrees[\\/][^\\/]+[\\/]commondir$/.test(access.path);
  return isRecord && access.contents?.()?.after === '../..\n';
}

function changesWhatGitRuns(access: Access): boolean {
  if (isGitRecord(access) || isPlainWorktreeRecord(access)) return false;
  const contents = access.action === 'write' && /^config(\.worktree)?$/.test(basename(access.path));
  const change = contents ? access.contents?.() : undefined;
  return !change || !isHarmlessGitChange(change.before, change.after);
}

/** A file or link in the place of one of these folders would lead to settings under another name. */
function replacesFolder(access: Access): boolean {
  if (access.action !== 'write' || access.isFolder || isGitRecord(access)) return false;
  const path = foldCase(access.path).replaceAll(sep, '/');
  return (
    FOLDERS_WITH_AGENT_SETTINGS.some((folder) => path.endsWith(`/${folder}`)) ||
    /\/\.git(\/(modules|worktrees)(\/[^/]+)?)?$/.test(path)
  );
}

/** The folder differs for each session, so the decider matches this rule itself and no index holds it. */
export const TEMP_FOLDER_RULE = builtIn({
  name: 'temporary-folder',
  effect: 'allow',
  reason: "This is the session's own temporary folder.",
});

function secretFiles(secrets: SecretSpec[]): Rule[] {
  const read = secrets
    .flatMap(({ from }) => from.file ?? [])
    .map((file) =>
      file.startsWith('~/') ? `~${exactly(normalize(file.slice(1)))}` : exactly(normalize(file)),
    );
  const reason = "This file holds a secret's value. Commands get a placeholder for it.";
  return read.length > 0 ? [builtIn({ name: 'secret-files', effect: 'deny', read, reason })] : [];
}

export function builtInRules(site: Site, secrets: SecretSpec[]): Rule[] {
  const agentSettings = critical(
    'agent-settings',
    AGENT_SETTINGS,
    "This would change an agent's settings, hooks or tools.",
  );
  return [
    ...secretFiles(secrets),
    builtIn(
      {
        name: 'own-folders',
        effect: 'deny',
        read: site.ownFolders.map(exactly),
        reason: "Airlock's own files are closed to agents.",
      },
      (access, asker) => !(isFileAccess(access) && inTempFolder(access.path, asker)),
    ),
    builtIn({
      name: 'own-commands',
      effect: 'deny',
      // The longer patterns also catch these words after a program that cannot be known.
      run: ['airlock', 'airlock.js', 'npx airlock', 'airlock review approve', 'airlock policy trust'],
      except: ['airlock', 'airlock.js', 'npx airlock'].flatMap((program) =>
        ['check', 'policy lint', 'policy test'].map((command) => `${program} ${command}`),
      ),
      reason: 'Agents may run only `airlock check`, `airlock policy lint` and `airlock policy test`.',
    }),
    builtIn({
      name: 'metadata-addresses',
      effect: 'deny',
      net: [
        '169.254.0.0/16',
        'fe80::/10',
        'fd00:ec2::/32',
        '64:ff9b::a9fe:0/112',
        '100.100.100.200',
        '168.63.129.16',
        '192.0.0.192',
        'metadata.google.internal',
        'metadata.goog',
      ],
      reason: "Link-local and cloud metadata addresses give out this machine's credentials.",
    }),
    critical('policy-files', ['.airlock'], 'This would change the rules for agents.'),
    critical(
      'git-hooks',
      [`${GIT_FOLDERS}/hooks`, '.husky'],
      'Git would run this later, outside the sandbox.',
      isNewToTheUser,
    ),
    critical(
      'git-configuration',
      [`${GIT_FOLDERS}/{config,config.worktree,commondir}`],
      "Git's configuration can name programs that run later, outside the sandbox.",
      changesWhatGitRuns,
    ),
    critical(
      'editor-settings',
      ['.vscode', '.envrc'],
      'Your editor or shell could run this later.',
      isNewToTheUser,
    ),
    { ...agentSettings, except: [...(agentSettings.except ?? []), AGENT_NOTES] },
    critical(
      'settings-folders',
      [`{.git,${FOLDERS_WITH_AGENT_SETTINGS.filter((folder) => !folder.includes('/')).join(',')}}`],
      'This would make git or an agent take its settings from another place.',
      replacesFolder,
    ),
    builtIn(
      {
        name: 'named-settings',
        effect: 'ask',
        risk: 'critical',
        write: site.controlPaths.map(exactly),
        reason: "A policy or git's configuration takes rules or hooks from here.",
      },
      changesWhatGitRuns,
    ),
    builtIn({
      name: 'system-folders',
      effect: 'allow',
      read: SYSTEM_FOLDERS,
      reason: "The system's program folders are open for reading.",
    }),
  ];
}
