import * as vscode from 'vscode';
import type { Services } from '../state/services';
import { sameInEditor } from '../text/hunks';
import { parseProposalUri, PROPOSAL_SCHEME, type Sheet } from '../state/sheet';

/** With a byte-order mark, the editor reads UTF-8 whatever its settings say. */
function encode(text: string): Uint8Array {
  const files = vscode.workspace.getConfiguration('files');
  const marked = files.get('encoding') !== 'utf8' || files.get('autoGuessEncoding');
  return Buffer.from(marked ? text.replace(/^\uFEFF?/, '\uFEFF') : text);
}

function refuse(uri: vscode.Uri): never {
  throw vscode.FileSystemError.NoPermissions(uri);
}

/** Serves both sides of each sheet as files that exist only in the editor. */
export function serveProposals({ drafts, queue }: Services): vscode.Disposable[] {
  const changed = new vscode.EventEmitter<vscode.FileChangeEvent[]>();
  const reread = (sheet: Sheet): void =>
    changed.fire(
      [sheet.uri('before'), sheet.uri('after')].map((uri) => ({ type: vscode.FileChangeType.Changed, uri })),
    );

  async function locate(uri: vscode.Uri): Promise<{ sheet: Sheet; side: 'before' | 'after'; text: string }> {
    const place = parseProposalUri(uri);
    await queue.loaded;
    if (!place || !(drafts.find(place.review) ?? queue.find(place.review)))
      throw vscode.FileSystemError.FileNotFound('This review has ended.');
    const sheet = await drafts.sheet(place.review, place.path);
    return place.side === 'before'
      ? { sheet, side: 'before', text: sheet.proposal.before }
      : { sheet, side: 'after', text: sheet.saved };
  }

  const provider: vscode.FileSystemProvider = {
    onDidChangeFile: changed.event,
    watch: () => vscode.Disposable.from(),
    async stat(uri) {
      const { sheet, side, text } = await locate(uri);
      const writable = side === 'after' && sheet.proposal.editable && !sheet.decided;
      return {
        type: vscode.FileType.File,
        ctime: 0,
        mtime: sheet.modified[side],
        size: encode(text).length,
        permissions: writable ? undefined : vscode.FilePermission.Readonly,
      };
    },
    readFile: async (uri) => encode((await locate(uri)).text),
    async writeFile(uri, content) {
      const { sheet, side } = await locate(uri);
      if (side === 'before' || sheet.decided) refuse(uri);
      await drafts.save(sheet, new TextDecoder().decode(content));
    },
    readDirectory: () => [],
    createDirectory: () => {},
    delete: refuse,
    rename: refuse,
  };

  return [
    vscode.workspace.registerFileSystemProvider(PROPOSAL_SCHEME, provider, { isCaseSensitive: true }),
    drafts.onDidChange((sheet) => sheet && reread(sheet)),
    // Undo can take a document back to a saved state that a newer revision has replaced.
    vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
      const sheet = drafts.sheetAt(document.uri);
      if (!sheet || document.isDirty || contentChanges.length > 0) return;
      if (sameInEditor(document.getText(), sheet.saved)) return;
      sheet.modified.after = Date.now();
      reread(sheet);
    }),
  ];
}
