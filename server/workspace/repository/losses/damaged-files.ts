// Some of git's files hold nothing that could be lost, and yet one bad line in them stops git from working at all.
import type { Examination, Loss } from './examination';
import type { ChangeSetSide } from '../reading/change-set-side';
import { INDEX, isDamagedPackedRefs, REF, worktreeOf } from '../reading/refs';
import { stagedIn } from '../reading/staged-files';
import { changesTo } from '../reading/touched-repositories';

const REF_VALUE = /^(ref:\s*\S+|[0-9a-f]{40}([0-9a-f]{24})?)(\s|$)/;

function isDamaged(side: ChangeSetSide, folder: string, name: string, path: string): boolean {
  if (side.entry(path)?.type !== 'file') return false;
  if (INDEX.test(name)) return stagedIn(side, folder, worktreeOf(name)) === null;
  const text = side.text(path) ?? '';
  if (name === 'packed-refs') return isDamagedPackedRefs(text);
  return name === 'shallow' ? /[^0-9a-f\n]/.test(text) : !REF_VALUE.test(text);
}

export function findDamagedFiles({ touched }: Examination): Loss[] {
  const { folder, before, after } = touched;
  // A folder with reftables has a file under `refs/` that is unreadable on purpose, to stop older versions of git.
  const refs = changesTo(touched, REF).filter(([name]) => !/(^|\/)refs\/heads$/.test(name));
  return [...changesTo(touched, INDEX), ...changesTo(touched, /^(packed-refs|shallow)$/), ...refs]
    .filter(
      ([name, { path }]) => isDamaged(after, folder, name, path) && !isDamaged(before, folder, name, path),
    )
    .map(([name, { path }]) => ({ kind: 'damaged file', id: '', subject: name, ref: name, path }));
}
