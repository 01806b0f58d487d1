// Tells the agent when a command missed something that the sandbox withheld: what it was, why, and the one command
// with which the user opens it. Without this, a hidden file looks like one that does not exist.
import { basename, dirname, join, resolve } from 'node:path';
import { AGENT_VARIABLES } from '../../../policy-schema/agent-settings';
import { escapePath } from '../../policy/matching/path-pattern';
import { ruleKey } from '../../policy/rule';
import { shownPath } from '../../policy/site';
import { workspacePolicyPath } from '../../config/starter';
import type { Verdict } from '../../judge/judge';
import { tryLstat } from '../../sandbox/files';
import type { Withheld } from '../../sandbox/sandbox';
import { generalFolderTest } from '../../sandbox/user-setup/general-folders';
import { errorCode } from '../../support/errors';
import { expandHome, isWithin } from '../../support/paths';
import { isVariableName, oneLine } from '../../support/text';
import { canonicalOrSame } from '../../workspace/paths/canonical';
import type { Call } from '../call';
import { explain } from '../ruling';
import { pathsMissedIn, settingsMissedIn, variablesReadBy, wordsIn } from './mentions';
import { type Missed, missedAccess } from './missed';
import { grantRemedy, policyCommand, policyRemedy } from './remedies';

const NOTES_OF_A_KIND = 3;
const LISTED_VARIABLES = 20;
/** A sandbox has its own of these. */
const NOT_FILES = ['/proc', '/sys', '/dev'];
/** Terminals, desktops, editors and agents set these for themselves, so a project seldom needs them. */
const AMBIENT_VARIABLE = new RegExp(
  `^(${AGENT_VARIABLES.join('|')}|VSCODE|TERM|XDG|SSH|DBUS|GNOME|GTK|KDE|QT|WAYLAND|DISPLAY|LS_|LESS|TMUX|GIT_|BASH|npm_|_)`,
);

/** A command that has ended. */
export interface EndedCommand {
  text: string;
  hasFailed: boolean;
  /** The end of its output, with secrets replaced. */
  output: string;
  /** The folders from which its relative paths may start. */
  folders: string[];
}

function whyAbsent(withheld: Withheld, path: string): ReturnType<Withheld['whyAbsent']> {
  try {
    return withheld.whyAbsent(path);
  } catch (error) {
    // Output may hold anything, such as a name that is too long to be a file's.
    if (errorCode(error) === undefined) throw error;
    return null;
  }
}

/** A project needs more of its neighbour than the first file that it missed, so the repository or the folder is named. */
function placeToOpen({ home, root }: Call, path: string): string {
  const isGeneral = generalFolderTest({ home, workspace: root });
  for (let folder = path; !isGeneral(folder); folder = dirname(folder))
    if (tryLstat(join(folder, '.git'))) return folder;
  const isNarrow = !isGeneral(dirname(path)) && !dirname(path).includes('/.');
  return isNarrow && !tryLstat(path)?.isDirectory() ? dirname(path) : path;
}

/** Whether the rule is one that the workspace's policy inherits, and to which it can therefore add an exception. */
function isInherited({ policy, root }: Call, { rule, resolved }: Verdict): boolean {
  const ownKey = ruleKey(shownPath(root, workspacePolicyPath(root)), rule ?? '');
  const named = [policy.pool, policy.ceiling]
    .flatMap((layer) => layer?.rules.paths.hits(resolved ?? root, 'read', 'covering') ?? [])
    .map((hit) => hit.rule)
    .filter(({ name }) => name === rule);
  return (
    named.length > 0 &&
    named.every((one) => one.origin !== 'built-in' && one.key !== ownKey && !policy.personalRules.has(one))
  );
}

function noteOnPath(call: Call, path: string, why: 'hidden' | 'outside'): Missed | undefined {
  const verdict = call.judge().access({ action: 'read', target: path, cwd: call.root });
  if (verdict.effect === 'allow') return undefined;
  return { note: whyHidden(call, path, why, verdict), access: missedAccess(verdict) };
}

function whyHidden(call: Call, path: string, why: 'hidden' | 'outside', verdict: Verdict): string {
  const isInside = isWithin(call.root, path);
  if (!isInside && verdict.grant && why === 'outside') {
    const place = placeToOpen(call, path);
    const remedy = grantRemedy(call, { action: 'read', pattern: escapePath(place) });
    return `${oneLine(place)} is outside the workspace, so commands do not see it. ${remedy}`;
  }
  const name = oneLine(verdict.target);
  if (!isInside && verdict.rule === null && why === 'hidden')
    return `${name} is hidden from commands, because it is private or may hold a credential.`;
  const note = `${name} is hidden from commands: ${explain(verdict)}.`;
  // Nobody is advised to open the credentials in their home folder.
  if (!isInside) return note;
  if (verdict.grant) return `${note} ${grantRemedy(call, verdict.grant)}`;
  return isInherited(call, verdict)
    ? `${note} ${policyRemedy(call, 'open it, to commands and to you,', 'file', path)}`
    : note;
}

function notesOnPaths(call: Call, withheld: Withheld, { output, folders }: EndedCommand): Missed[] {
  // Libraries that load this file pass over a missing one without a word, and a pipe may hide the failure.
  const implied = settingsMissedIn(output) ? ['.env'] : [];
  const paths = [...pathsMissedIn(output), ...implied].flatMap((word) =>
    folders.map((folder) => resolve(folder, expandHome(word, call.home))),
  );
  const notes = new Map<string, Missed>();
  for (const named of new Set(paths)) {
    const why = notes.size < NOTES_OF_A_KIND && whyAbsent(withheld, named);
    if (!why) continue;
    const path = canonicalOrSame(named);
    const isInSandbox =
      [call.root, call.home].some((inner) => isWithin(path, inner)) ||
      NOT_FILES.some((folder) => isWithin(folder, path));
    const note = isInSandbox || tryLstat(path)?.isSocket() ? undefined : noteOnPath(call, path, why);
    if (note) notes.set(note.note, note);
  }
  return [...notes.values()];
}

function notesOnVariables(
  call: Call,
  withheld: Withheld,
  { text, output, hasFailed }: EndedCommand,
  isExplained: boolean,
): Missed[] {
  const [read, complaints] = [variablesReadBy(text), settingsMissedIn(output)];
  if (!hasFailed && read.size === 0 && !complaints) return [];
  const words = wordsIn(hasFailed ? output : complaints);
  const sources = call.policy.secrets.map(({ from }) => from.env);
  const names = withheld.variables().filter((name) => isVariableName(name) && !sources.includes(name));
  const missed = names.filter(
    (name) => read.has(name) || (/^[A-Z][A-Z\d_]{3}/.test(name) && words.has(name)),
  );
  if (missed.length > 0)
    return missed.slice(0, NOTES_OF_A_KIND).map((name) => ({
      name: `the variable ${name}`,
      note: `The user's variable ${name} is withheld from commands, because it may hold a secret. ${policyRemedy(call, 'pass it in, which lets you read it too,', 'variable', name)}`,
    }));
  const others = names.filter((name) => !AMBIENT_VARIABLE.test(name)).sort();
  if (!hasFailed || !complaints || isExplained || others.length === 0) return [];
  const listed =
    others.slice(0, LISTED_VARIABLES).join(', ') + (others.length > LISTED_VARIABLES ? ' and more' : '');
  return [
    {
      note: `These variables of the user's are withheld from commands, because they may hold secrets: ${listed}. The user can pass one in with ${policyCommand('variable', 'NAME')}.`,
    },
  ];
}

function notesOnSockets(call: Call, withheld: Withheld, { output }: EndedCommand): Missed[] {
  const complaints = output.match(/^.{0,1000}(connect|dial unix).*/gim)?.join('\n');
  if (!complaints) return [];
  const sockets = withheld.sockets().filter((path) => complaints.includes(`/${basename(path)}`));
  const named = sockets.find((path) => complaints.includes(path)) ?? sockets[0];
  if (!named) return [];
  return [
    {
      name: `the socket ${oneLine(named)}`,
      note: `The socket ${oneLine(named)} is closed to commands, because what its service does for them is not confined or reviewed. ${policyRemedy(call, 'lend it, in all their workspaces,', 'socket', named)}`,
    },
  ];
}

function notesOnPrograms(call: Call, withheld: Withheld, { output }: EndedCommand): Missed[] {
  const missing = [...output.matchAll(/: ([^\s:]+): (?:command )?not found/g)].map(([, name]) => name);
  return withheld.toolchains.flatMap(({ folder, programs }) => {
    const program = programs.find((name) => missing.includes(name));
    const path = program && canonicalOrSame(join(folder, program));
    const why = path && whyAbsent(withheld, path);
    return (why && noteOnPath(call, path, why)) || [];
  });
}

export function notesOnWithheld(call: Call, withheld: Withheld | undefined, ended: EndedCommand): Missed[] {
  if (!withheld || call.halt) return [];
  const onFiles = new Map(
    [...notesOnPaths(call, withheld, ended), ...notesOnPrograms(call, withheld, ended)].map((one) => [
      one.note,
      one,
    ]),
  );
  return [
    ...onFiles.values(),
    ...notesOnVariables(call, withheld, ended, onFiles.size > 0),
    ...notesOnSockets(call, withheld, ended),
  ];
}
