// A change to a policy that waits for a person's yes: its diff, a summary above the first change, and a button in the
// tab. Nothing here is modal or hides itself, so the person can read for as long as they like, and no key says yes.
import * as vscode from 'vscode';
import { Refusal } from '../../server/support/errors';
import { sha256 } from '../../server/support/ids';
import { markdown, setContext } from '../editor/commands';
import { sameUri } from '../editor/paths';
import { activeTabUris, closeTabs, findTabs, showComparisons } from '../editor/tabs';
import { showThread } from '../editor/threads';
import type { Services } from '../state/services';
import { markdownWithCode } from '../text/escape';

export interface PolicyDiff {
  /** This chooses the tab's button. */
  kind: 'trust' | 'suggestion';
  /** A diff takes the place of an earlier one of its kind for the same folder or file. */
  place: string;
  title: string;
  heading: string;
  sections: { heading: string; lines: string[] }[];
  files: { path: string; before: string; after: string }[];
  /** Returns false where the person thought better of it. */
  accept(): Promise<boolean>;
}

interface Shown {
  diff: PolicyDiff;
  uri: vscode.Uri;
  thread: vscode.CommentThread;
}

const LINES_NEAR_THE_TOP = 3;
/** The editor cuts a taller comment off, and scrolls it by itself. */
const COMMENT_LENGTH = 400;

function firstChangedLine({ before, after } = { before: '', after: '' }): number {
  const old = before.split(/\r?\n/);
  return after.split(/\r?\n/).findIndex((text, index) => text !== old[index]);
}

function commentsOf({ heading, lines }: PolicyDiff['sections'][number]): vscode.Comment[] {
  const bodies = [''];
  for (const line of lines) {
    const item = `- ${markdownWithCode(line, Infinity)}\n`;
    const last = bodies.pop() ?? '';
    bodies.push(...(last && last.length + item.length > COMMENT_LENGTH ? [last, item] : [last + item]));
  }
  return bodies.map((body, index) => ({
    author: { name: index === 0 ? heading : `${heading}, continued` },
    body: markdown(body),
    mode: vscode.CommentMode.Preview,
  }));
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
    // The editor keeps a closed document's text for a while, so each text gets an address of its own.
    const side = (path: string, name: string, text: string): vscode.Uri =>
      this.services.documents.put(path, `${diff.kind} ${name} ${diff.place} ${sha256(text)}`, text);
    const comparisons = files.map(({ path, before, after }) => {
      const right = side(path, 'after', after);
      return { label: right, before: side(path, 'before', before), after: right };
    });
    const uri = comparisons[0]?.after;
    if (!uri) return;
    const line = files.length === 1 ? firstChangedLine(files[0]) : 0;
    const above = line > LINES_NEAR_THE_TOP ? new vscode.Range(line - 2, 0, line - 2, 0) : undefined;
    await showComparisons(diff.title, comparisons, { at: above?.start ?? new vscode.Position(0, 0) });
    if (above) vscode.window.activeTextEditor?.revealRange(above, vscode.TextEditorRevealType.AtTop);
    const comments = diff.sections.flatMap(commentsOf);
    const thread = showThread(this.controller, { uri, range: above, label: diff.heading, comments });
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
