import { canonicalOrSame } from '../workspace/paths/canonical';

/** The folders that each connected editor window shows, governed or not. */
export class EditorWindows {
  private readonly folders = new Map<object, string[]>();

  show(window: object, folders: string[]): void {
    this.folders.set(
      window,
      folders.map((folder) => canonicalOrSame(folder)),
    );
  }

  close(window: object): void {
    this.folders.delete(window);
  }

  /** Gives the folders of every window whose first folder is this one. */
  shownWith(folder: string): string[] {
    const first = canonicalOrSame(folder);
    return [...this.folders.values()].filter((folders) => folders[0] === first).flat();
  }
}
