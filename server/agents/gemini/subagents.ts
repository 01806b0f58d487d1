import { newId } from '../../support/ids';
import type { Session, ToolCall } from '../common/tool-call';

type Subagent = NonNullable<ToolCall['subagent']>;

/**
 * Gemini CLI does not say who makes a call. So while a subagent runs, every call is taken for its own, and
 * subagents that run together count as one.
 */
const running = new WeakMap<Session, { subagent: Subagent; starts: number }>();

export function runningSubagent(session: Session): Subagent | undefined {
  return running.get(session)?.subagent;
}

/** False where one of another kind runs, whose calls could not be told from this one's. */
export function startSubagent(session: Session, kind: string): boolean {
  const now = running.get(session) ?? { subagent: { id: newId('subagent'), kind }, starts: 0 };
  if (now.subagent.kind !== kind) return false;
  now.starts++;
  running.set(session, now);
  return true;
}

export function endSubagent(session: Session): void {
  const now = running.get(session);
  if (now && --now.starts === 0) running.delete(session);
}

/** One that was cancelled, or that Gemini CLI refused to start, sends no report. */
export function forgetSubagents(session: Session): void {
  running.delete(session);
}
