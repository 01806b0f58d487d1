// How a person's own act, such as a revert or an undo, changes a workspace: one at a time, and recorded first.
import { userName } from '../../sessions/sessions';
import { Refusal } from '../../support/errors';
import { displayPath } from '../../workspace/files/entries';
import type { Announce } from '../../workspace/history/announce';
import type { Services } from '../services';

function announceIn({ reviews, traces }: Services, root: string): Announce {
  return async (announcements, paths) => {
    const unsaved = paths.find((path) => reviews.reviewers.isUnsaved(path));
    if (unsaved)
      throw new Refusal(
        `${displayPath(root, unsaved)} has unsaved changes in the editor: save or drop them first`,
      );
    for (const id of new Set(announcements.map(({ session }) => session))) {
      const own = announcements.filter(({ session }) => session === id);
      await traces.append(
        root,
        id,
        ...own.map(({ session, ...what }) => ({ type: 'undo' as const, user: userName(), ...what })),
      );
    }
  };
}

export function changeAsPerson<Result>(
  services: Services,
  root: string,
  work: (announce: Announce) => Result | Promise<Result>,
): Promise<Result> {
  const { history, reviews, filesChanged } = services;
  return history.runPersonsAction(root, async () => {
    // Half of a landing would look like somebody's edits.
    await history.waitForLandings(root);
    const result = await work(announceIn(services, root));
    reviews.filesChanged();
    filesChanged(root);
    return result;
  });
}
