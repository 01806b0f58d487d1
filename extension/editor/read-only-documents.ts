import * as vscode from 'vscode';
import { virtualUri } from './paths';

const SCHEME = 'airlock';

/** Serves texts that are only for reading, such as the old side of a diff or a planned edit. */
export class ReadOnlyDocuments implements vscode.Disposable {
  private readonly texts = new Map<string, string>();
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  private readonly registrations = vscode.Disposable.from(
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
      onDidChange: this.changed.event,
      provideTextDocumentContent: (uri) =>
        this.texts.get(uri.toString()) ?? 'Open this again from the Airlock views.',
    }),
  );

  /** `name` gives the title and the language; `key` tells texts of one name apart. */
  put(name: string, key: string, text: string): vscode.Uri {
    const uri = virtualUri(SCHEME, name, key);
    this.texts.set(uri.toString(), text.replace(/^\uFEFF/, ''));
    this.changed.fire(uri);
    return uri;
  }

  async show(name: string, key: string, text: string): Promise<void> {
    await vscode.window.showTextDocument(this.put(name, key, text));
  }

  /** Returns the `key` that was given to `put` for this document. */
  keyOf(uri: vscode.Uri): string | undefined {
    return uri.scheme === SCHEME ? uri.query : undefined;
  }

  dispose(): void {
    this.registrations.dispose();
  }
}
