import type { Session } from '../sessions/session';
import { canonicalOrSame } from '../workspace/canonical';
import type { Call } from './call';
import { confirmEdit } from './confirm-edit';
import type { ExpectedEdit } from './edit';

/** How many of a session's calls are remembered by the agent's own id, for its reports on them. */
const REMEMBERED_CALLS = 100;

interface Handed {
  call: Call;
  edit?: ExpectedEdit;
}

/** The calls that an agent's own tools carry out, until it reports on them. */
export class HandedCalls {
  private readonly bySession = new WeakMap<Session, Map<string, Handed>>();

  /** Notes that the agent's tool goes ahead with the call that it knows as `id`. */
  add(session: Session, id: string, call: Call, edit?: ExpectedEdit): void {
    const calls = this.bySession.get(session) ?? new Map<string, Handed>();
    this.bySession.set(session, calls.set(id, { call, edit }));
    for (const [old, handed] of calls) {
      if (calls.size <= REMEMBERED_CALLS) break;
      if (!handed.edit) calls.delete(old);
    }
  }

  /** Whether a person has just approved the edit of `path` that the agent's tool is about to make. */
  isApproved(session: Session, path: string): boolean {
    const edits = [...(this.bySession.get(session)?.values() ?? [])].flatMap(({ edit }) => edit ?? []);
    return edits.some(
      (edit) => edit.pinned && edit.verdict.effect === 'ask' && edit.change.path === canonicalOrSame(path),
    );
  }

  /** The agent's report on a call. Returns what it must be told. */
  async finished(session: Session, id: string, error: string | undefined): Promise<string | undefined> {
    const handed = this.bySession.get(session)?.get(id);
    this.bySession.get(session)?.delete(id);
    if (handed?.edit) return confirmEdit(handed.edit, error === undefined);
    if (handed && error !== undefined) await handed.call.record(handed.call.outcome('failed', error));
    return undefined;
  }

  /** A tool that refuses its arguments sends no report, so the disk must tell what became of its edit. */
  async settle(session: Session, isOver: (call: Call) => boolean): Promise<void> {
    for (const [id, { call, edit }] of this.bySession.get(session) ?? []) {
      if (edit && isOver(call)) await this.finished(session, id, 'no report came');
    }
  }
}
