// Tells which of a command's writes to dependency folders an install or a build made. A change set does not
// say which program wrote a file, so this goes by the command's text and by the records that installers leave:
// - What the text itself writes there, by a redirect, a utility or inline code, is by hand.
// - Where only package managers and build tools could have written, the rest is theirs.
// - Where a script could have too, it takes an installer's record among the changes.
import { basename, dirname, join, resolve } from 'node:path';
import { DEPENDENCY_FOLDERS, VENDOR_FOLDER } from '../protocol/dependency-folders';
import { shownPath } from '../policy/site';
import { analyse } from '../shell/analyse';
import { type Analysis, type FileUse, pathOf, type SimpleCommand } from '../shell/command';
import { type Role, rolesOf } from '../shell/roles';
import { isWithin } from '../support/paths';
import { canonicalOrSame } from '../workspace/paths/canonical';
import type { ChangeSet } from '../workspace/files/change-set';

const FOLDER_NAMES = [...DEPENDENCY_FOLDERS, VENDOR_FOLDER].join('|').replaceAll('.', '\\.');
const NAMES_A_FOLDER = new RegExp(`(?<![\\w.-])(${FOLDER_NAMES})(?![\\w-])`, 'i');
/** The ways in which code finds a dependency without naming its folder. */
const FINDS_A_FOLDER = /sitepackages|sysconfig|sys\.prefix|VIRTUAL_ENV|require\.resolve|__file__|\.pth\b/;
const WRITES =
  /write|append|copy|rename|replace|link|chmod|put_contents|open\s*\(.*['"][wax>]|(^|\s)(-\w*i|>)/is;
/** Text that names a folder only to delete it or to run a program from it. */
const HARMLESS_MENTIONS =
  /\brm\s[^;&|\n]*|-m venv\s[^;&|\n]*|[\w./-]*venv\/bin\/(activate|pip|python)[\d.]*/g;

/** What npm, pnpm, Yarn, pip, uv, venv, Composer, Go and Bundler write along with what they install. */
const INSTALL_RECORD = new RegExp(
  `(^|/)(${[
    'node_modules/\\.(package-lock\\.json|modules\\.yaml|yarn-integrity|yarn-state\\.yml)',
    '[^/]+\\.dist-info/RECORD',
    'pyvenv\\.cfg',
    'vendor/(composer/installed\\.json|modules\\.txt|.*/specifications/[^/]+\\.gemspec)',
  ].join('|')})$`,
);
/** Bun keeps no record but the packages' own manifests. */
const MANIFEST = /(^|\/)node_modules\/(@[^/]+\/)?[^/]+\/package\.json$/;
const PACKAGE_FOLDER = /^(.*\/)?node_modules\/(@[^/]+\/)?[^/.@][^/]*\/(?!(.*\/)?node_modules\/)/;
/** Where generators such as Prisma put their output. */
const GENERATED = /(^|\/)node_modules\/(\.(?!bin\/|pnpm\/|bun\/|store\/)[^/]+|@prisma\/(client|engines))\//;

export interface RanCommand {
  text: string;
  cwd: string;
  root: string;
  changes: ChangeSet;
}

/** Whether an install or a build wrote a changed path. It does no work until it is first asked. */
export function installJudge(command: RanCommand): (path: string) => boolean {
  let judge: ((path: string) => boolean) | undefined;
  return (path) => (judge ??= makeJudge(command))(path);
}

function makeJudge(command: RanCommand): (path: string) => boolean {
  const { text, root, changes } = command;
  const analysis = analyse(text);
  if ('limit' in analysis) return () => false;
  const written = analysis.files.filter(({ action }) => action === 'write');
  const targets = written.flatMap((use) => locate(use, command.cwd));
  const roles = new Set(analysis.commands.flatMap(rolesOf));
  if (targets.includes(null)) roles.add('edit');
  if (editsUnnamedFiles(command, analysis, targets.includes(null))) return () => false;

  const has = (...some: Role[]): boolean => some.some((role) => roles.has(role));
  const builds = has('build', 'tool');
  // Beside an install, `cp -r template/. .` does not make all of the workspace an edit by hand.
  const byHand = targets
    .flatMap((target) => target ?? [])
    .filter((target) => !builds || NAMES_A_FOLDER.test(shownPath(root, target)));
  const isByHand = (path: string): boolean => byHand.some((target) => isWithin(target, path));
  const hasRecord = changes.some(({ path, after }) => {
    const shown = shownPath(root, path);
    return after && (INSTALL_RECORD.test(shown) || (builds && MANIFEST.test(shown))) && !isByHand(path);
  });

  const changed = new Set(changes.map(({ path }) => shownPath(root, path)));
  // Installing or upgrading a package writes its manifest, so a record does not vouch for the packages beside it.
  const isRecorded = (shown: string): boolean => {
    const [folder] = PACKAGE_FOLDER.exec(shown) ?? [];
    return hasRecord && (folder === undefined || changed.has(`${folder}package.json`));
  };

  return (path) => {
    if (isByHand(path)) return false;
    const shown = shownPath(root, path);
    if (!builds) return !has('code', 'edit') && (isRecorded(shown) || (hasRecord && GENERATED.test(shown)));
    return !has('tool', 'script', 'code', 'edit') || isRecorded(shown) || GENERATED.test(shown);
  };
}

/** Whether the text aims something at a dependency folder, without showing which files that writes. */
function editsUnnamedFiles(
  { text, cwd, root }: RanCommand,
  analysis: Analysis,
  hasUnknownTarget: boolean,
): boolean {
  const aims = (part: string): boolean => NAMES_A_FOLDER.test(part) || FINDS_A_FOLDER.test(part);
  const argumentsOf = ({ words }: SimpleCommand): string =>
    words
      .slice(1)
      .map((word) => word.text)
      .join(' ');
  const entersFolder =
    NAMES_A_FOLDER.test(shownPath(root, cwd)) ||
    analysis.commands.some((one) => /^(cd|pushd)$/.test(one.words[0]?.text ?? '') && aims(argumentsOf(one)));
  const wholeText = text.replace(HARMLESS_MENTIONS, '');
  if (hasUnknownTarget && (entersFolder || aims(wholeText))) return true;

  return analysis.commands.some((one) => {
    const roles = rolesOf(one);
    // A word that cannot be known, or a program's input, can come from anywhere in the text.
    const isFed = one.words.some(({ known }) => !known) || /<<|\|\s*(patch|python|node|\w*sh)/.test(text);
    const said = isFed ? wholeText : argumentsOf(one);
    if (roles.includes('code')) return (entersFolder || aims(said)) && WRITES.test(said);
    if (roles.includes('edit')) return entersFolder || aims(said);
    if (roles.includes('git')) return /\b(clone|checkout|restore)\b/.test(said) && aims(argumentsOf(one));
    // Such a program may well be told to leave the folder alone, so only a path into it counts.
    const leadsInto = one.words.slice(2).some((word) => /^[^-!].*\/./.test(word.text) && aims(word.text));
    return leadsInto && (roles.includes('tool') || roles.includes('script'));
  });
}

/** A named file, and where it leads if it is a link, since a program may write either. Null where the text does not tell. */
function locate({ word, place }: FileUse, cwd: string): string[] | null {
  const path = pathOf(word);
  if (path === null || (place.steps === null && !path.startsWith('/'))) return null;
  const steps = [...(place.steps ?? []), path];
  if (steps.some((step) => step.startsWith('~'))) return null;
  const named = resolve(cwd, ...steps);
  return [join(canonicalOrSame(dirname(named)), basename(named)), canonicalOrSame(named)];
}
