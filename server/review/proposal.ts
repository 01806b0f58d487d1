import type { Approval, FileDiff, ReviewFile } from '../protocol/reviews';
import { Refusal } from '../support/errors';
import { isOnDisk } from '../workspace/landing/apply-plan';
import type { Change, ChangeSet, Entry } from '../workspace/change-set';
import { displayPath, fileEntry, kindOf, readEntry, sameEntry, sideOf, textOf } from '../workspace/entries';
import { hasConflictMarkers, restoreEndings } from '../workspace/text-edits';
import { findContainers, findRenames, rankChanges } from './grouping';
import { rebaseChange } from './rebase';

export interface ProposalOptions {
  /** Lands together or not at all, and cannot be merged. */
  whole?: boolean;
  /** Is on disk already, so that there is nothing to merge with. */
  landed?: boolean;
  /** Paths that are part of a whole but need no answer. */
  unlisted?: Set<string>;
  /** Paths whose `before` is not known to be what the proposal was made from. */
  stale?: Set<string>;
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
}

/** A change set under review, kept in step with the files on disk. */
export class Proposal {
  private readonly items: Item[];
  private readonly listed = new Map<string, Item>();
  private readonly renamedFrom = new Map<Change, string>();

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
    for (const [created, deleted] of findRenames(changes, changes)) {
      this.renamedFrom.set(created, displayPath(root, deleted.path));
    }
  }

  get whole(): boolean {
    return this.options.whole ?? false;
  }

  files(isUnsaved: (path: string) => boolean): ReviewFile[] {
    return [...this.listed]
      .filter(([, { change }]) => change.before ?? change.after)
      .map(([path, { change, conflict }]) => ({
        path,
        kind: kindOf(change),
        renamedFrom: this.renamedFrom.get(change),
        conflict: conflict || undefined,
        unsaved: isUnsaved(change.path) || undefined,
        mayBeYours: this.options.mayBeYours?.(change.path) || undefined,
      }));
  }

  diff(path: string): FileDiff {
    const { before, after } = this.item(path).change;
    return { path, before: sideOf(before), after: sideOf(after) };
  }

  /** Merges in what changed on disk since it was last shown, and names those files. */
  rebase(): string[] {
    if (this.options.landed || this.whole) return [];
    const changed: string[] = [];
    for (const [path, item] of this.listed) {
      if (isOnDisk(item.change.path, item.change.before)) continue;
      const disk = readEntry(item.change.path);
      const restored = sameEntry(disk, item.proposed.before);
      Object.assign(
        item,
        restored ? { change: item.proposed, conflict: false } : rebaseChange(item.proposed, disk),
      );
      changed.push(path);
    }
    return changed;
  }

  choose({ replace, skip }: Pick<Approval, 'replace' | 'skip'>): Choice {
    if (this.whole && replace.length + skip.length > 0) {
      throw new Refusal("this change set touches git's own files, so it lands whole or not at all");
    }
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
      if (item.conflict && !content) {
        throw new Refusal(
          `${this.name(item)} was changed meanwhile in a way that cannot be merged: edit it or skip it`,
        );
      }
      const change = content ? { ...item.change, after: this.replacement(item, content) } : item.change;
      choice.changes.push(change);
      if (change.after !== item.proposed.after && !sameEntry(change.after, item.proposed.after)) {
        choice.altered.push({ change, proposed: item.proposed, by: content ? 'reviewer' : 'merge' });
      }
    }
    return choice;
  }

  private replacement(item: Item, content: Approval['replace'][number]['content']): Entry {
    const model = item.change.after ?? item.change.before;
    if (model?.type !== 'file')
      throw new Refusal(`${this.name(item)} is not a plain file, so it cannot be replaced`);
    const bytes =
      'base64' in content
        ? Buffer.from(content.base64, 'base64')
        : Buffer.from(restoreEndings(content.edited, textOf(model) ?? ''));
    if (item.conflict && hasConflictMarkers(bytes.toString())) {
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
