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

  attends(repository: string): boolean {
    return [...this.all].some((reviewer) => reviewer.answers && follows(reviewer, repository));
  }

  isUnsaved = (path: string): boolean => {
    for (const { unsaved } of this.all) if (unsaved.has(path)) return true;
    return false;
  };
}
