import type { LineMark } from '../../protocol/changes';
import { displayPath } from '../files/entries';
import { findHunks, followLines } from '../files/hunks';
import type { History } from '../history/history';
import { inEffect, type Landed } from '../history/landings';
import type { Author } from './authored-text';
import { linesOf, storedLines } from './stored-lines';

/** Only this many of a file's latest changes are searched for places where lines were removed. */
const MOST_CHANGES = 20;

function markOf({ landed, path }: NonNullable<Author>, start: number, end: number): LineMark {
  const { workspace, call, session, agent, time, doubt } = landed;
  const mayBeYours = doubt ? true : undefined;
  return {
    start,
    end,
    call,
    session,
    agent,
    time: new Date(time).toISOString(),
    path: displayPath(workspace, path),
    mayBeYours,
  };
}

function markRemovals(landings: Landed[], path: string, now: string[]): LineMark[] {
  const changes = inEffect(landings)
    .filter(({ undoes, doubt }) => !undoes && doubt !== 'unclaimed')
    .flatMap((landed) =>
      landed.changes.filter((change) => change.path === path).map((change) => ({ landed, change })),
    );
  return changes.slice(-MOST_CHANGES).flatMap(({ landed, change }) => {
    const [before, after] = [storedLines(path, change.before), storedLines(path, change.after)];
    if (!before || !after || !change.after) return [];
    const gaps = findHunks(before, after).filter((hunk) => hunk.after.start === hunk.after.end);
    const places = gaps.length > 0 ? followLines(after, now) : [];
    return gaps.flatMap((gap) => places[gap.after.start] ?? []).map((at) => markOf({ landed, path }, at, at));
  });
}

/** Finds which calls wrote the lines of `text`, which is the file at `path` as it is now, on disk or in an editor. */
export async function markLines(
  history: History,
  workspace: string,
  path: string,
  text: string,
): Promise<LineMark[]> {
  const now = linesOf(text);
  const authors = await history.blame.authorsOf(workspace, path, now);
  const marks: LineMark[] = [];
  for (const [line, author] of authors.entries()) {
    const open = marks.at(-1);
    if (open && author && author === authors[line - 1]) open.end++;
    else if (author) marks.push(markOf(author, line, line + 1));
  }
  return [...marks, ...markRemovals(history.landings.of(workspace), path, now)].sort(
    (a, b) => a.start - b.start,
  );
}
