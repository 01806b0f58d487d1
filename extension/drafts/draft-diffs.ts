import { basename } from 'node:path';
import type { DraftInfo } from '../../server/protocol/drafts';
import { filesToRead } from '../../server/protocol/words/review-display';
import type { ReviewFile } from '../../server/protocol/reviews';
import { Refusal } from '../../server/support/errors';
import { closeTabs, type Comparison, findTabs, MOST_FILES_IN_A_TAB, showComparisons } from '../editor/tabs';
import type { Services } from '../state/services';
import { plainLabel } from '../text/escape';
import { shownSides, textName } from '../text/file-sides';
import { sessionName } from '../text/words';

/** The diffs of drafts that are still growing. They are only for reading, and follow their drafts while they are open. */
export class DraftDiffs {
  /** By the key of each one's new side. */
  private readonly opened = new Map<string, { id: string; path: string }>();

  constructor(private readonly services: Services) {}

  /** Opens one file or, with no path, all of them. */
  async open(draft: DraftInfo, path?: string): Promise<void> {
    const files = filesToRead(draft).filter((file) => path === undefined || file.path === path);
    const [first, second] = files;
    if (!first) throw new Refusal(`this draft has not changed ${path ?? 'a file'} so far`);
    const comparisons = await Promise.all(
      files.slice(0, MOST_FILES_IN_A_TAB).map((file) => this.compare(draft.id, file)),
    );
    const title = second ? `So far (${sessionName(draft)})` : `${basename(first.path)} (draft so far)`;
    await showComparisons(plainLabel(title, 50), comparisons, { of: files.length });
    for (const file of files.slice(0, MOST_FILES_IN_A_TAB))
      this.opened.set(`${draft.id}:after:${file.path}`, { id: draft.id, path: file.path });
  }

  /** A tab is closed once its draft no longer has a file that it shows. */
  async follow(drafts: DraftInfo[]): Promise<void> {
    const { documents } = this.services;
    for (const [key, { id, path }] of new Map(this.opened)) {
      const showsIt: Parameters<typeof findTabs>[0] = (uris) =>
        uris.some((uri) => documents.keyOf(uri) === key);
      const file = drafts.find((draft) => draft.id === id)?.files.find((one) => one.path === path);
      if (!file) await closeTabs(showsIt);
      if (file && findTabs(showsIt).length > 0) await this.compare(id, file);
      else this.opened.delete(key);
    }
  }

  private async compare(id: string, { path, renamedFrom }: ReviewFile): Promise<Comparison> {
    const { daemon, documents } = this.services;
    const diff = await daemon.request('draft/file', { id, path });
    if (renamedFrom) diff.before = (await daemon.request('draft/file', { id, path: renamedFrom })).before;
    const sides = shownSides(diff);
    const name = textName(path, sides.isText);
    const after = documents.put(name, `${id}:after:${path}`, sides.after);
    return { label: after, before: documents.put(name, `${id}:before:${path}`, sides.before), after };
  }
}
