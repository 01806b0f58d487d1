// The editor says nothing of a comment until its button is pressed, but it holds the text of the box as a document.
// That document can outlast its box, so each is tied to the review that was in view as the person typed.
import * as vscode from 'vscode';
import type { ReviewInView } from './review-in-view';

/** The comments that a person has typed and not yet added. */
export class TypedComments implements vscode.Disposable {
  private readonly byDocument = new Map<vscode.TextDocument, { review: string; text: string }>();
  private readonly subscription: vscode.Disposable;

  constructor(inView: ReviewInView) {
    this.subscription = vscode.Disposable.from(
      vscode.workspace.onDidChangeTextDocument(({ document }) => {
        const review = inView.shown?.review;
        if (review && document.uri.scheme === 'comment' && document.uri.authority === 'airlock')
          this.byDocument.set(document, { review, text: document.getText().trim() });
      }),
      vscode.workspace.onDidCloseTextDocument((document) => this.byDocument.delete(document)),
    );
  }

  firstOf(review: string): string | undefined {
    return [...this.byDocument.values()].find((typed) => typed.review === review && typed.text)?.text;
  }

  /** Call it once this text has been added, or the person has dropped it. */
  settle(text: string): void {
    for (const [document, typed] of this.byDocument)
      if (typed.text === text.trim()) this.byDocument.delete(document);
  }

  dispose(): void {
    this.subscription.dispose();
  }
}
