// A change to a policy that waits for a person's yes: its diff, a summary above the first line, and a button in the
// tab. Nothing here is modal or hides itself, so the person can read for as long as they like, and no key says yes.
import * as vscode from 'vscode';
import { Refusal } from '../../server/support/errors';
import { markdown, setContext } from '../editor/commands';
import { sameUri } from '../editor/paths';
import { activeTabUris, closeTabs, findTabs, showComparisons } from '../editor/tabs';
import type { Services } from '../state/services';

export interface PolicyDiff {
  /** This chooses the tab's button. */
  kind: 'trust' | 'suggestion';
  /** A diff takes the place of an earlier one of its kind for the same folder or file. */
  place: string;
  title: string;
  heading: string;
  /** This is Markdown. */
  summary: string;
  files: { path: string; before: string; after: string }[];
  /** Returns false where the person thought better of it. */
  accept(): Promise<boolean>;
}

interface Shown {
  diff: PolicyDiff;
  uri: vscode.Uri;
  thread: vscode.CommentThread;
}

export class PolicyDiffs implements vscode.Disposable {
  private readonly controller = vscode.comments.createCommentController('airlock.policy', 'Airlock policy');
  private readonly shown = new Set<Shown>();
  private readonly listeners = [
    vscode.window.tabGroups.onDidChangeTabs(() => this.followTabs()),
    vscode.window.tabGroups.onDidChangeTabGroups(() => this.followTabs()),
  ];

  constructor(private readonly services: Services) {}

  async show(diff: PolicyDiff): Promise<void> {
    for (const old of this.shown)
      if (old.diff.kind === diff.kind && old.diff.place === diff.place) await this.close(old);
    // A policy that waits may have the very text that was trusted, where the record of that trust is damaged.
    const files = diff.files.length > 0 ? diff.files : [{ path: 'policy.yaml', before: '', after: '' }];
    const side = (path: string, name: string, text: string): vscode.Uri =>
      this.services.documents.put(path, `${diff.kind} ${name} ${diff.place}`, text);
    const comparisons = files.map(({ path, before, after }) => {
      const right = side(path, 'after', after);
      return { label: right, before: side(path, 'before', before), after: right };
    });
    const uri = comparisons[0]?.after;
    if (!uri) return;
    await showComparisons(diff.title, comparisons, { at: new vscode.Position(0, 0) });
    const comment = {
      body: markdown(diff.summary),
      mode: vscode.CommentMode.Preview,
      author: { name: 'Airlock' },
    };
    // A thread with no range belongs to the file and stands above its first line. The API's type lacks that case.
    const thread = this.controller.createCommentThread(uri, undefined as unknown as vscode.Range, [comment]);
    Object.assign(thread, {
      label: diff.heading,
      canReply: false,
      collapsibleState: vscode.CommentThreadCollapsibleState.Expanded,
    });
    this.shown.add({ diff, uri, thread });
    this.followTabs();
  }

  /** `from` is the document of the tab whose button was pressed, where the editor names it. */
  async accept(kind: PolicyDiff['kind'], from?: unknown): Promise<void> {
    const shown =
      (from instanceof vscode.Uri ? this.among([from]) : undefined) ?? this.among(activeTabUris());
    if (shown?.diff.kind !== kind) throw new Refusal('this tab is out of date; close it and open it again');
    if (await shown.diff.accept()) await this.close(shown);
  }

  dispose(): void {
    for (const one of [this.controller, ...this.listeners]) one.dispose();
  }

  private among(uris: vscode.Uri[]): Shown | undefined {
    return [...this.shown].find(({ uri }) => uris.some((one) => sameUri(one, uri)));
  }

  private followTabs(): void {
    for (const shown of this.shown) {
      if (findTabs((uris) => this.among(uris) === shown).length > 0) continue;
      shown.thread.dispose();
      this.shown.delete(shown);
    }
    setContext('airlock.policyDiff', this.among(activeTabUris())?.diff.kind);
  }

  private close(shown: Shown): Promise<void> {
    return closeTabs((uris) => this.among(uris) === shown);
  }
}
