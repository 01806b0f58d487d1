// Puts a push into words: the commands that rules judge, and the sentences that a person reads.
import type { LfsFile } from '../../../egress/git/lfs';
import type { ExaminedUpdate } from '../../../egress/git/push-contents';
import { count, oneLine, shellQuote } from '../../../support/text';

/** Past this many refs, a push's summary only counts the rest. */
const NAMED_REFS = 5;

/** The words by which `git push` names a ref. They never let a tag or another ref pass for a branch. */
function refWords(ref: string): string[] {
  const [, kind, name = ''] = /^refs\/(heads|tags)\/(?![-+]|refs\/|tag$)(.+)$/.exec(ref) ?? [];
  return kind === 'heads' ? [name] : kind === 'tags' ? ['tag', name] : [ref];
}

export interface PushWording {
  remote: string;
  updates: ExaminedUpdate[];
  options: string[];
  /** What git sends is the same with a lease, so that comes from the command's text. */
  hasLease: boolean;
}

export function pushCommand({ remote, updates, options, hasLease }: PushWording): string {
  const isDeletion = updates.every(({ to }) => to === null);
  const named = updates.slice(0, NAMED_REFS);
  const words = [
    ...(updates.some(({ isForced }) => isForced) ? [hasLease ? '--force-with-lease' : '--force'] : []),
    ...(isDeletion ? ['--delete'] : []),
    ...options.map((option) => `--push-option=${option}`),
    remote,
    ...named.flatMap(({ ref, to }) => (to || isDeletion ? refWords(ref) : `:${ref}`)),
  ];
  const rest = updates.length > named.length ? ` # and ${updates.length - named.length} more` : '';
  return `git push ${words.map(shellQuote).join(' ')}${rest}`;
}

function describeUpdate({ ref, from, to, isForced, dropped, added }: ExaminedUpdate): string {
  const name = ref.replace(/^refs\/heads\//, 'branch ').replace(/^refs\/tags\//, 'tag ');
  const gains = count(added, 'commit');
  if (!to) return `Deletes ${name}, which is at ${from?.slice(0, 7)}.`;
  if (!from) return `Creates ${name} at ${to.slice(0, 7)}, and sends ${gains}.`;
  const move = `${from.slice(0, 7)} to ${to.slice(0, 7)}`;
  if (!isForced) return `Adds ${gains} to ${name}, from ${move}.`;
  const loses = dropped === null ? 'commits that you have not fetched' : count(dropped, 'commit');
  return `Forces ${name} from ${move}: it loses ${loses}, and gains ${gains}.`;
}

/** What is overwritten or deleted comes first. */
export function describeUpdates(updates: ExaminedUpdate[]): string[] {
  const isDestructive = ({ isForced, to }: ExaminedUpdate): number => Number(isForced || !to);
  return updates
    .toSorted((a, b) => isDestructive(b) - isDestructive(a))
    .flatMap((update) => {
      const { added, commits } = update;
      const unlisted =
        added > commits.length ? [`And ${count(added - commits.length, 'older commit')}.`] : [];
      return [describeUpdate(update), ...commits.map((commit) => `Commit ${commit}`), ...unlisted];
    })
    .map((line) => oneLine(line, 400));
}

export function describeLfsFiles(files: LfsFile[]): string[] {
  const bytes = files.reduce((sum, { size }) => sum + size, 0);
  return files.length > 0 ? [`Uploads ${count(files.length, 'LFS file')}, of ${count(bytes, 'byte')}.`] : [];
}
