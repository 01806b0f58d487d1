// How the editor and the terminal both present a review, so that they agree.
import { type GrantScope, isFileAction } from '../decision';
import type { Review, ReviewFile, TurnAccount } from '../reviews';
import { statusWords, withoutLaterCommand } from './status-words';

const LOCK_FILE =
  /(^|\/)(package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|bun\.lockb|go\.sum|Package\.resolved|packages\.lock\.json|[^/]+\.(lock|lockfile|lock\.hcl))$/i;
const GENERATED_FILE = /(\.min\.(js|css)|\.(js|css)\.map|\.pb\.go|_pb2\.py|\.generated\.\w+)$/i;

/** Whether a tool writes this file, so that a person seldom reads its diff. */
export function isGenerated(path: string): boolean {
  return LOCK_FILE.test(path) || GENERATED_FILE.test(path);
}

/** The files as a person reads them: a rename is one file, under its new name, and generated files come last. */
export function filesToRead({ files }: Pick<Review, 'files'>): ReviewFile[] {
  const oldNames = new Set(files.map(({ renamedFrom }) => renamedFrom));
  const listed = files.filter(({ path }) => !oldNames.has(path));
  return [
    ...listed.filter(({ path }) => !isGenerated(path)),
    ...listed.filter(({ path }) => isGenerated(path)),
  ];
}

/** A review's grants without those for skipped files, since the agent could otherwise make those changes unasked. */
export function scopesWithout(
  { remember, files }: Pick<Review, 'remember' | 'files'>,
  skipped: string[],
): GrantScope[] {
  if (skipped.length === 0) return remember;
  const pairs = files.map(({ path, renamedFrom = path }) => [path, renamedFrom]);
  const chosen = new Set(skipped);
  const left = skipped.concat(pairs.filter((pair) => pair.some((path) => chosen.has(path))).flat());
  return remember.filter(({ pattern }) => {
    const place = pattern.replace(/\\(.)/g, '$1').replace(/^\.\//, '');
    return !left.some((path) => path === place || path.startsWith(`${place}/`));
  });
}

/**
 * The same grants, with each file's folder in its place. Empty where none would be wider: the folder of a file at the
 * top would be the whole workspace, and that of a file outside it could be the home folder.
 */
export function folderScopes(scopes: GrantScope[]): GrantScope[] {
  const widen = (scope: GrantScope): GrantScope => {
    const folder = /^([^/~].*)\/[^/]+$/.exec(scope.pattern)?.[1];
    const isFile = isFileAction(scope.action) && !/^[a-z]:/i.test(scope.pattern);
    return isFile && folder && folder !== '.' ? { ...scope, pattern: folder } : scope;
  };
  const widened = scopes.map(widen);
  if (widened.every((scope, index) => scope === scopes[index])) return [];
  return [...new Map(widened.map((scope) => [`${scope.action} ${scope.pattern}`, scope])).values()];
}

/** Whether the reason says more than that a default or a rule asks, which the review's being there says already. */
export function hasOwnReason({ rule, reason }: Pick<Review, 'rule' | 'reason'>): boolean {
  return (
    !/^No rule (of this machine's policy )?matches/.test(reason) &&
    !reason.startsWith(`Rule \`${rule}\` asks`)
  );
}

export const SINCE_LAST_ROUND = {
  new: 'new in this round',
  changed: 'changed in this round',
  same: 'as in the last round',
};

/** Words what led to a turn's changes, as labelled texts. */
export function describeTurn({
  prompts,
  closing,
  commands,
  earlierCommands,
  ranAfterLastEdit,
  round,
}: TurnAccount): [label: string, text: string][] {
  const ran = commands.map((run) => `${statusWords(run)}: ${run.text}`);
  const facts: [string, string][] = [
    ['round', round > 1 ? `${round}` : ''],
    ['asked', prompts.join('\n')],
    ['it said', closing ?? ''],
    ['ran', [...(earlierCommands > 0 ? [`${earlierCommands} earlier, and then:`] : []), ...ran].join('\n')],
    ['checked', ranAfterLastEdit ? 'A command ran after the last edit.' : withoutLaterCommand({ commands })],
  ];
  return facts.filter(([, text]) => text !== '');
}
