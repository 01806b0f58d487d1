// Most calls are handed back: Airlock says yes, and the agent's own tool does the work. Each is remembered here
// until the agent reports on it, and an edit is then compared with what was admitted.
import type { Session } from '../../sessions/session';
import { canonicalOrSame } from '../../workspace/paths/canonical';
import type { Call } from '../call';
import { confirmEdit, type ExpectedEdit } from '../kinds/confirm-edit';

/** How many of a session's calls are remembered by the agent's own id, for its reports on them. */
const REMEMBERED_CALLS = 100;

interface HandedCall {
  call: Call;
  edit?: ExpectedEdit;
  /** It was taken for failed, though an agent that makes several calls at once may yet report on it. */
  givenUp?: boolean;
}

/** One session's handed calls, by the agent's own id for each. */
class HandedInSession extends Map<string, HandedCall> {}

const callsOf = (session: Session): HandedInSession => session.attachments.of(HandedInSession);

/** The calls that an agent's own tools carry out, until it reports on them. */
export class HandedCalls {
  /** Notes that the agent's tool goes ahead with the call that it knows as `id`. */
  add(session: Session, id: string, call: Call, edit?: ExpectedEdit): void {
    const calls = callsOf(session).set(id, { call, edit });
    for (const [old, handed] of calls) {
      if (calls.size <= REMEMBERED_CALLS) break;
      if (!handed.edit || handed.givenUp) calls.delete(old);
    }
  }

  /** Whether the agent has yet to report on this call. */
  has(session: Session, id: string): boolean {
    return callsOf(session).has(id);
  }

  /** The edit of `path` that the agent's tool is about to make, if any. */
  editOf(session: Session, path: string): ExpectedEdit | undefined {
    const edits = [...callsOf(session).values()].flatMap(({ edit }) => edit ?? []);
    const canonical = canonicalOrSame(path, { files: session.draft?.files });
    return edits.findLast(({ files }) => files.some(({ change }) => change.path === canonical));
  }

  /** Whether the agent's tool may be writing this canonical path at this moment. */
  isWriting(session: Session, path: string): boolean {
    return [...callsOf(session).values()].some(
      ({ edit, givenUp }) => !givenUp && edit?.files.some(({ change }) => change.path === path),
    );
  }

  /** The id under which an edit of `path` by this tool waits for its report. */
  keyOfEdit(session: Session, path: string, tool: string): string | undefined {
    const edit = this.editOf(session, path);
    if (edit?.call.request.tool !== tool) return undefined;
    return [...callsOf(session)].find(([, handed]) => handed.edit === edit)?.[0];
  }

  /** Takes the agent's report on a call. Returns what it must be told. */
  async finished(session: Session, id: string, error: string | undefined): Promise<string | undefined> {
    const handed = callsOf(session).get(id);
    callsOf(session).delete(id);
    if (handed?.edit) return confirmEdit(handed.edit, error === undefined).recorded;
    if (handed && error !== undefined) await handed.call.record(handed.call.outcome('failed', error));
    return undefined;
  }

  /** A tool that refuses its arguments sends no report, so the disk must tell what became of its edit. */
  async confirmUnreported(session: Session, isOver: (call: Call) => boolean): Promise<void> {
    const calls = callsOf(session);
    for (const [id, handed] of calls) {
      if (!handed.edit || handed.givenUp || !isOver(handed.call)) continue;
      handed.givenUp = true;
      // The comparison itself does not pause, so a report cannot come between it and this removal.
      const confirmed = confirmEdit(handed.edit, false);
      if (confirmed.landed) calls.delete(id);
      await confirmed.recorded;
    }
  }
}
