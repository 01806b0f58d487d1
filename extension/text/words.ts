import { relative, sep } from 'node:path';
import type { ChangeKind, Review } from '../../server/protocol/reviews';
import { isWithin } from '../../server/support/paths';
import { oneLine } from '../../server/support/text';
import { isFileAction } from '../../server/protocol/decision';

export const KIND_WORDS: Record<ChangeKind, string> = { create: 'new', modify: 'changed', delete: 'deleted' };

/** Returns a call's target. A file in the workspace is named relative to it. */
export function shortTarget(
  workspace: string,
  { action, target }: Pick<Review, 'action' | 'target'>,
): string {
  if (!isFileAction(action) || !isWithin(workspace, target)) return target;
  return relative(workspace, target) || '.';
}

/** Returns a folder's name, with as many of its parents as tell it from the others. */
export function folderName(folder: string, all: string[]): string {
  const parts = folder.split(sep);
  const endings = parts.map((_, index) => parts.slice(index).join(sep));
  const isShared = (ending: string): boolean =>
    all.some((one) => one !== folder && one.endsWith(sep + ending));
  return endings.findLast((ending) => !isShared(ending)) ?? folder;
}

/** Names a session by its agent and by its task or prompt, so that two of one agent can be told apart. */
export function sessionName(session: { agent: string; task?: string | null; title?: string | null }): string {
  const title = session.title ?? session.task;
  return title ? `${session.agent}: ${oneLine(title.replace(/\s+/g, ' '), 60)}` : session.agent;
}

/** Names a session in a row, which is too narrow for both: the task is its label, and the agent goes after it. */
export function sessionRowWords(session: Parameters<typeof sessionName>[0]): {
  label: string;
  agent?: string;
} {
  const title = (session.title ?? session.task)?.replace(/\s+/g, ' ');
  return title ? { label: oneLine(title, 60), agent: session.agent } : { label: session.agent };
}

export function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

export function timeLeft(expires: string, now = Date.now()): string {
  const left = Date.parse(expires) - now;
  if (left < 60_000) return 'under a minute left';
  const minutes = Math.round(left / 60_000);
  if (minutes < 120) return `${minutes} min left`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60 > 0 ? `${minutes % 60} min ` : ''}left`;
}

export function clockTime(time: string): string {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString(undefined, { timeStyle: 'short', ...(!today && { dateStyle: 'short' }) });
}

export function ruleName({ rule }: { rule: string | null }): string {
  return rule ? `rule ${rule}` : 'the default';
}
