import { LRUCache } from 'lru-cache';

/** How long a call waits for a reviewer to attach. */
const UNATTENDED_MS = 30_000;
/** An editor that has just left is probably reloading, which can be slow in a large or remote window. */
const RELOAD_MS = 300_000;

export interface Reviewer {
  /** Null for every repository. */
  repositories: Set<string> | null;
  /** Whether a person answers here, and so calls should keep waiting. */
  answers: boolean;
  /** Canonical paths for which it holds unsaved text. */
  unsaved: Set<string>;
}

export function follows({ repositories }: Pick<Reviewer, 'repositories'>, repository: string): boolean {
  return repositories?.has(repository) ?? true;
}

/** The editors and terminals that are connected. */
export class Reviewers {
  readonly all = new Set<Reviewer>();

  /** For each repository, when an editor that showed it last left. */
  private readonly editorLeft = new LRUCache<string, number>({ max: 1000 });

  remove(reviewer: Reviewer): void {
    this.all.delete(reviewer);
    if (!reviewer.answers) return;
    for (const repository of reviewer.repositories ?? []) this.editorLeft.set(repository, Date.now());
  }

  /** How many milliseconds from now a call in this repository waits, while nobody attends to it. */
  patienceFor(repository: string): number {
    return Math.max(UNATTENDED_MS, (this.editorLeft.get(repository) ?? 0) + RELOAD_MS - Date.now());
  }

  attends(repository: string): boolean {
    return [...this.all].some((reviewer) => reviewer.answers && follows(reviewer, repository));
  }

  isUnsaved = (path: string): boolean => {
    for (const { unsaved } of this.all) if (unsaved.has(path)) return true;
    return false;
  };
}
