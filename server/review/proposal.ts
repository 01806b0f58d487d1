import type { Approval, FileDiff, LineCounts, ReviewFile } from '../protocol/reviews';
import { Refusal } from '../support/errors';
import { isOnDisk } from '../workspace/files/on-disk';
import type { Change, ChangeSet, Entry } from '../workspace/files/change-set';
import {
  bytesOf,
  displayPath,
  fileEntry,
  hashOf,
  kindOf,
  readEntry,
  sameEntry,
  sideOf,
  textOf,
} from '../workspace/files/entries';
import { hasConflictMarkers, restoreEndings } from '../workspace/files/text-edits';
import { findContainers, findRenames, rankChanges } from './grouping';
import { LineCounter } from './line-counts';
import { rebaseChange } from './rebase';

const MAX_PREVIEW_BYTES = 16 * 1024 * 1024;
/** Typing reaches the daemon a moment late, so it may have been made from a text that a merge has just replaced. */
const EARLIER_TEXTS = 5;

export interface ProposalOptions {
  /** Lands together or not at all, and cannot be merged. */
  whole?: boolean;
  /** Is on disk already, so that there is nothing to merge with. */
  landed?: boolean;
  /** Paths that are part of a whole but need no answer. */
  unlisted?: Set<string>;
  /** Paths whose `before` is not known to be what the proposal was made from. */
  stale?: Set<string>;
  /** Paths that are only shown, and so are never merged with the disk. */
  fixed?: Set<string>;
  /** By path, the files as an earlier round of the same review had them. */
  earlier?: Map<string, Entry | null>;
  /** Whether the person, and not the agent, may have changed a path. */
  mayBeYours?(path: string): boolean;
}

/** What a person made of a proposal. */
export interface Choice {
  /** What is to land. */
  changes: ChangeSet;
  /** Those of `changes` that differ from what the agent proposed, with what it proposed. */
  altered: { change: Change; proposed: Change; by: 'reviewer' | 'merge' }[];
  skipped: ChangeSet;
}

interface Item {
  proposed: Change;
  /** As it is shown, and would land. */
  change: Change;
  conflict: boolean;
  /** What was shown as the new side before the last few merges. */
  earlier?: (Entry | null)[];
  sinceLastRound?: ReviewFile['sinceLastRound'];
}

/** A change set under review, kept in step with the files on disk. */
export class Proposal {
  private readonly items: Item[];
  private readonly listed = new Map<string, Item>();
  private readonly renamedFrom = new Map<Item, Item>();
  private readonly lineCounts = new Map<Item, LineCounts | undefined>();
  private readonly lineCounter = new LineCounter();

  constructor(
    private readonly root: string,
    readonly proposed: ChangeSet,
    private readonly options: ProposalOptions = {},
  ) {
    this.items = proposed.map((change) =>
      options.stale?.has(change.path)
        ? {
            proposed: { ...change, before: null },
            ...rebaseChange({ ...change, before: null }, readEntry(change.path)),
          }
        : { proposed: change, change, conflict: false },
    );
    const changes = this.items.map(({ change }) => change);
    const containers = findContainers(changes);
    for (const item of this.items) {
      const { path } = item.change;
      if (!containers.has(item.change) && !options.unlisted?.has(path))
        this.listed.set(displayPath(root, path), item);
    }
    const itemOf = new Map([...this.listed.values()].map((item) => [item.change, item]));
    for (const [created, deleted] of findRenames([...itemOf.keys()])) {
      const [newHalf, oldHalf] = [itemOf.get(created), itemOf.get(deleted)];
      if (newHalf && oldHalf) this.renamedFrom.set(newHalf, oldHalf);
    }
  }

  get whole(): boolean {
    return this.options.whole ?? false;
  }

  files(isUnsaved: (path: string) => boolean): ReviewFile[] {
    const renames = this.intactRenames();
    const oldHalves = new Set(renames.values());
    return [...this.listed]
      .filter(([, { change }]) => change.before ?? change.after)
      .map(([path, item]) => {
        const { change, conflict } = item;
        const oldHalf = renames.get(item);
        return {
          path,
          kind: kindOf(change),
          renamedFrom: oldHalf && this.name(oldHalf),
          lines: oldHalves.has(item) ? { added: 0, removed: 0 } : this.countLines(item, oldHalf ?? item),
          conflict: conflict || undefined,
          unsaved: isUnsaved(change.path) || undefined,
          mayBeYours: this.options.mayBeYours?.(change.path) || undefined,
          sinceLastRound: this.sinceLastRound(item),
        };
      });
  }

  hasFile(path: string): boolean {
    return this.listed.has(path);
  }

  requireFile(path: string): void {
    this.item(path);
  }

  requireDivisible(): void {
    if (this.whole)
      throw new Refusal("this change set touches git's own files, so it lands whole or not at all");
  }

  diff(path: string): FileDiff {
    const { before, after, path: real } = this.item(path).change;
    const earlier = this.options.earlier?.get(real);
    return {
      path,
      before: sideOf(before),
      after: sideOf(after),
      ...(earlier !== undefined && { earlier: sideOf(earlier) }),
    };
  }

  bytes(path: string, side: 'before' | 'after'): Buffer | null {
    const entry = this.item(path).change[side];
    return entry?.type === 'file' && entry.size <= MAX_PREVIEW_BYTES ? bytesOf(entry) : null;
  }

  /** The new side's text as it is shown now, or as it was shown when it had this hash. */
  proposedText(path: string, hash?: string): string | null {
    const { change, earlier = [] } = this.item(path);
    if (hash === undefined) return textOf(change.after);
    return textOf([change.after, ...earlier].find((entry) => hashOf(entry) === hash) ?? null);
  }

  /** Merges in what changed on disk since it was last shown, and names those files. */
  rebase(): string[] {
    if (this.options.landed || this.whole) return [];
    const changed: string[] = [];
    for (const [path, item] of this.listed) {
      if (this.options.fixed?.has(item.change.path) || isOnDisk(item.change.path, item.change.before))
        continue;
      const disk = readEntry(item.change.path);
      const restored = sameEntry(disk, item.proposed.before);
      item.earlier = [item.change.after, ...(item.earlier ?? [])].slice(0, EARLIER_TEXTS);
      Object.assign(
        item,
        restored ? { change: item.proposed, conflict: false } : rebaseChange(item.proposed, disk),
      );
      changed.push(path);
    }
    if (changed.length > 0) this.lineCounts.clear();
    return changed;
  }

  choose({ replace = [], skip = [], overwrite = [] }: Partial<Approval> = {}): Choice {
    if (replace.length + skip.length > 0) this.requireDivisible();
    const overwriting = new Set(overwrite.map((path) => this.item(path)));
    // A merge changes a file's bytes, so a rename shows only in what the agent proposed.
    const skipping = new Set(skip.map((path) => this.item(path).proposed));
    const replacements = new Map(replace.map(({ path, content }) => [this.item(path), content]));
    const ranks = rankChanges(
      this.items.map(({ proposed }) => proposed),
      (change) => Number(skipping.has(change)),
    );

    const choice: Choice = { changes: [], altered: [], skipped: [] };
    for (const item of this.items) {
      const content = replacements.get(item);
      if (ranks.get(item.proposed) !== 0) {
        if (content) throw new Refusal(`${this.name(item)} cannot be both replaced and skipped`);
        choice.skipped.push(item.change);
        continue;
      }
      if (item.conflict && !content && !overwriting.has(item)) throw this.conflictRefusal(item);
      let { change } = item;
      if (content) change = { ...change, after: this.replacement(item, content) };
      else if (item.conflict) change = { ...change, after: item.proposed.after };
      choice.changes.push(change);
      if (change.after !== item.proposed.after && !sameEntry(change.after, item.proposed.after)) {
        choice.altered.push({ change, proposed: item.proposed, by: content ? 'reviewer' : 'merge' });
      }
    }
    return choice;
  }

  private sinceLastRound(item: Item): ReviewFile['sinceLastRound'] {
    if (!this.options.earlier) return undefined;
    const earlier = this.options.earlier.get(item.proposed.path);
    if (earlier === undefined) return 'new';
    return (item.sinceLastRound ??= sameEntry(earlier, item.proposed.after) ? 'same' : 'changed');
  }

  /** A half that has changed on disk meanwhile is shown as a file of its own, so that the person sees it. */
  private intactRenames(): Map<Item, Item> {
    const isIntact = ({ change, proposed }: Item): boolean => change === proposed;
    return new Map([...this.renamedFrom].filter((halves) => halves.every(isIntact)));
  }

  private countLines(item: Item, origin: Item): LineCounts | undefined {
    if (!this.lineCounts.has(item))
      this.lineCounts.set(item, this.lineCounter.count(origin.change.before, item.change.after));
    return this.lineCounts.get(item);
  }

  private conflictRefusal(item: Item): Refusal {
    const name = this.name(item);
    if (!item.proposed.after)
      return new Refusal(
        `${name} was changed after the agent asked to delete it: skip it, or delete it anyway`,
      );
    const ways = textOf(item.change.after) === null ? 'overwrite it or skip it' : 'edit it or skip it';
    return new Refusal(`${name} was changed meanwhile in a way that cannot be merged: ${ways}`);
  }

  private replacement(item: Item, content: Approval['replace'][number]['content']): Entry {
    const model = item.change.after ?? item.change.before;
    if (model?.type !== 'file')
      throw new Refusal(`${this.name(item)} is not a plain file, so it cannot be replaced`);
    const bytes =
      'base64' in content
        ? Buffer.from(content.base64, 'base64')
        : Buffer.from(restoreEndings(content.edited, textOf(model) ?? ''));
    // Markers come from a merge with the agent's text or the person's, unless the agent itself wrote them.
    if (hasConflictMarkers(bytes.toString()) && !hasConflictMarkers(textOf(item.proposed.after) ?? '')) {
      throw new Refusal(`${this.name(item)} still has conflict markers`);
    }
    return fileEntry(bytes, model.mode);
  }

  private item(path: string): Item {
    const item = this.listed.get(path);
    if (!item) throw new Refusal(`${path} is not a file of this review`);
    return item;
  }

  private name({ change }: Item): string {
    return displayPath(this.root, change.path);
  }
}
