// Hiding a committed `.env.production` or a fixture's key gives wrong builds, and hides nothing from git. So where only
// the preset hides a file, a command reads its committed content. The user's uncommitted changes stay hidden.
import { tryLstat } from '../../sandbox/files';
import { runsBuildTool } from '../../shell/roles';
import { unlessMissing } from '../../support/errors';
import { isBeneath } from '../../support/paths';
import { bytesOf, readEntry } from '../../workspace/files/entries';
import { nameList } from '../changes/change-report';
import type { AdmittedCommand } from '../kinds/command';

/** By path: the change time of the working copy that a session was last told about. */
class ToldCopies {
  readonly times = new Map<string, number>();
}

export interface CommittedFiles {
  files: Map<string, Buffer>;
  /** For the agent, where a working copy differs from what the command reads. */
  notes: string[];
}

const withoutReturns = (bytes: Buffer): string => bytes.toString('latin1').replaceAll('\r\n', '\n');

/** Gives the working copy's bytes if it is the committed file, perhaps with the line endings that git gave it. */
function checkedOutCopy(path: string, size: number, committed: Buffer): Buffer | undefined {
  const entry = size <= 2 * committed.length ? unlessMissing(() => readEntry(path)) : undefined;
  const bytes = entry?.type === 'file' ? bytesOf(entry) : undefined;
  return bytes && withoutReturns(bytes) === withoutReturns(committed) ? bytes : undefined;
}

/** `contents` has the committed content of each file that may be shown, by path. */
export function showCommittedFiles(
  { call, text }: AdmittedCommand,
  contents: Map<string, Buffer>,
): CommittedFiles {
  const files = new Map<string, Buffer>();
  const differing = new Map<string, number>();
  for (const [path, committed] of contents) {
    const stats = isBeneath(call.root, path) ? tryLstat(path) : undefined;
    if (!stats?.isFile()) continue;
    const copy = checkedOutCopy(path, stats.size, committed);
    files.set(path, copy ?? committed);
    if (!copy) differing.set(path, stats.ctimeMs);
  }

  // Each change is told once, and again with every build, whose result it may alter.
  const { times } = call.session.attachments.of(ToldCopies);
  const isNews = [...differing].some(([path, time]) => times.get(path) !== time);
  if (differing.size === 0 || !(isNews || runsBuildTool(text))) return { files, notes: [] };
  for (const [path, time] of differing) times.set(path, time);
  const note = `Commands read the committed content of ${nameList(call.root, [...differing.keys()])}, and not the user's uncommitted changes, which may hold secrets. If a command needs those, the user can name the file under \`reveal\` in a rule for that command.`;
  return { files, notes: [note] };
}
