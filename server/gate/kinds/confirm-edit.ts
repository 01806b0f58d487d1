// An agent's own tool writes an edit after Airlock has answered. Once the tool is done, the files are compared with
// what was admitted, so that the trace and Undo hold what really happened.
import type { Role } from '../../drafts/bases';
import { logError } from '../../support/log';
import { agentsPart } from '../../workspace/history/agents-part';
import type { Change, ChangeSet, Entry } from '../../workspace/files/change-set';
import { bytesOf, hashOf, sameEntry } from '../../workspace/files/entries';
import { throughOpenFolder } from '../../workspace/paths/open-folder';
import { restoreOwner, type Owner } from '../../workspace/landing/materialise';
import type { Call } from '../call';
import { nameList, tracedChange, tracedDiffs } from '../changes/change-report';
import type { Verdict } from '../../judge/judge';

interface ExpectedFile {
  change: Change;
  verdict: Verdict;
  /** Whether the session made the file, and nobody else has changed it. */
  owned: boolean;
  /** The file's user and group before the edit. */
  owner: Owner | undefined;
  /** Set where the file goes to a draft. */
  role: Role | undefined;
}

/** An edit that the agent's tool is about to make. */
export interface ExpectedEdit {
  call: Call;
  files: ExpectedFile[];
  /** Null where the result is not known. */
  proposed: ChangeSet | null;
  /** Whether the tool was given arguments that write exactly the judged bytes. */
  isExact: boolean;
  /** Whether it went through a review. */
  reviewed: boolean;
  note: string | undefined;
}

/** Puts those of the changes that have a role in the session's draft. */
export async function writeToDraft(
  { session }: Call,
  changes: ChangeSet,
  roles: Map<string, Role | undefined>,
): Promise<void> {
  const files = session.draft?.files;
  const writes = changes.flatMap((change) => {
    const role = roles.get(change.path);
    return role ? { ...change, role } : [];
  });
  if (writes.length > 0) await files?.lock.runExclusive(() => files.write(writes, Date.now()));
}

export async function recordLanded({ call, files, proposed, note }: ExpectedEdit): Promise<void> {
  const outcome = note ? 'modified' : 'executed';
  const accesses = files.map(({ change, verdict }) => tracedChange(change, verdict, outcome));
  const landed = files.map(({ change }) => change);
  const diffs = await tracedDiffs(call.root, proposed ?? landed, landed);
  call.files.announceChange(landed);
  await call.record({ type: 'accesses', call: call.id, accesses, diffs }, call.outcome(outcome, note));
}

/** Whether a write stopped half way, as on a full disk or where its process was killed. */
function isCutShort(written: Entry | null, wanted: Entry | null): boolean {
  if (written?.type !== 'file' || wanted?.type !== 'file' || written.size >= wanted.size) return false;
  return bytesOf(wanted).subarray(0, written.size).equals(bytesOf(written));
}

/**
 * Compares the files with what was approved, once the agent's tool is done. `succeeded` is what the tool
 * reported. Without that, a difference may be anybody's work. `recorded` gives what the agent must be told.
 */
export function confirmEdit(
  expected: ExpectedEdit,
  succeeded: boolean,
): { landed: boolean; recorded: Promise<string | undefined> } {
  const { call, isExact, proposed } = expected;
  const found = expected.files.map((file) => {
    const own = file.role && call.session.confinedAgent?.written(file.change.path);
    const disk = own === undefined ? call.files.read(file.change.path) : own;
    const exact = proposed !== null && hashOf(disk) === hashOf(file.change.after);
    return { ...file, change: { ...file.change, after: disk }, exact, wanted: file.change.after };
  });
  // Half a file must not replace what the draft holds.
  for (const { role, change, wanted } of succeeded ? [] : found)
    if (role && isCutShort(change.after, wanted)) call.session.confinedAgent?.discard(change.path);
  // A patch can fail half way, and what it wrote until then must be on record.
  const files = succeeded ? found : found.filter(({ exact }) => exact);
  if (files.length === 0) {
    const recorded = call.record(call.outcome('failed', "the agent's tool did not make this change"));
    return { landed: false, recorded: recorded.then(() => undefined) };
  }

  for (const { change, owner, owned, role } of files) {
    // Agents' tools write a new file and rename it, which makes it theirs.
    if (change.after && owner && !role) throughOpenFolder(change.path, (held) => restoreOwner(held, owner));
    if (owned) call.session.own([change.path]);
  }
  const changes = files
    .filter(({ role }) => !role)
    .map(({ change, wanted }) => agentsPart(change, wanted))
    .filter(({ before, after }) => !sameEntry(before, after));
  // The tool has written by now, which must reach the trace even where its undo data cannot be stored.
  const stored =
    changes.length > 0
      ? call.files.history.record(changes, call.origin).catch((error: unknown) => logError(error, call.id))
      : Promise.resolve();
  // If this fails, the file stays among the process's own writes, which are taken in before the next call.
  const roles = new Map(files.map(({ change, role }) => [change.path, role]));
  const drafted = writeToDraft(
    call,
    files.map(({ change }) => change),
    roles,
  ).catch((error: unknown) => logError(error, call.id));
  const wrong = found.filter(({ exact }) => !exact).map(({ change }) => change.path);
  return {
    landed: true,
    recorded: Promise.all([stored, drafted]).then(() =>
      recordCompared({ ...expected, files }, isExact ? wrong : []),
    ),
  };
}

async function recordCompared(edit: ExpectedEdit, wrong: string[]): Promise<string | undefined> {
  const { call } = edit;
  const message = `${nameList(call.root, wrong)} does not hold the bytes that were approved`;
  await recordLanded(wrong.length > 0 ? { ...edit, note: message } : edit);
  if (wrong.length === 0) return undefined;
  await call.record({ type: 'alert', kind: 'write-mismatch', message, calls: [call.id] });
  return `Airlock: ${message}. Read it again.`;
}
