// The preset lets installs write dependency folders unreviewed. Git shows no change there, and the code runs
// when the user next tests, so any other write to one asks. The gate says which writes an install made.
import { DEPENDENCY_FOLDERS, VENDOR_FOLDER } from '../protocol/dependency-folders';
import { BUILT_IN_PREFIX } from './built-in';
import type { Access, Match, Rule } from './rule';
import { namesInside, type Site } from './site';

const NAME = `${BUILT_IN_PREFIX}dependency-edits`;

/** Any program that merely uses a dependency may write these. */
const CACHES = /(^|\/)(__pycache__|node_modules\/\.(cache|tmp|vite|vite-temp|vitest|vue-global-types))\//;
/** A `vendor` folder in one of these is a build's output. */
const OUTPUT_FOLDERS = ['dist', 'out', 'build', 'target', 'obj', 'coverage', '.cache', '.next', '.nuxt'];

function isEditByHand(access: Access, site: Site): boolean {
  if (access.action !== 'write' || access.isFolder) return false;
  const names = namesInside(site, access.path)?.map((name) => name.toLowerCase()) ?? [];
  if (CACHES.test(names.join('/'))) return false;
  if (names.some((name) => DEPENDENCY_FOLDERS.includes(name))) return !access.isInstalled?.();
  const vendor = names.indexOf(VENDOR_FOLDER);
  if (vendor < 0 || names.slice(0, vendor).some((name) => OUTPUT_FOLDERS.includes(name))) return false;
  return !access.isInstalled?.() && access.ignored() !== false;
}

/** This rule comes with the preset, but is built in so that it never opens what a default denies. */
export function dependencyEditsRule(site: Site): Rule {
  return {
    name: NAME,
    key: NAME,
    source: null,
    origin: 'built-in',
    effect: 'ask',
    write: [...DEPENDENCY_FOLDERS, VENDOR_FOLDER].map((folder) => `**/${folder}`),
    reason:
      'This changes a dependency outside an install or a build. Git will not show it, and it runs later.',
    holds: (access) => isEditByHand(access, site),
  };
}

/** Unlike any other `ask` rule, this one gives way to an `allow` rule that a person wrote. */
export function withoutOverruledDependencyEdits(matches: Match[]): Match[] {
  const isOverruled = matches.some(
    ({ rule, direct }) => direct && rule.effect === 'allow' && rule.origin === 'file',
  );
  return isOverruled ? matches.filter(({ rule }) => rule.key !== NAME) : matches;
}
