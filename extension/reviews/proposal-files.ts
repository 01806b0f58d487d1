import * as vscode from 'vscode';
import { count } from '../../server/support/text';
import type { Proposal } from '../state/proposal';
import { parseProposalUri, PROPOSAL_SCHEME, type Side } from '../state/proposal-uris';
import type { Services } from '../state/services';
import { layOutInline } from '../text/inline-layout';

/** With a byte-order mark, the editor reads UTF-8 whatever its settings say. */
function encode(text: string): Uint8Array {
  const files = vscode.workspace.getConfiguration('files');
  const needsMark = files.get('encoding') !== 'utf8' || files.get('autoGuessEncoding');
  return Buffer.from(needsMark ? text.replace(/^\uFEFF?/, '\uFEFF') : text);
}

function refuse(uri: vscode.Uri): never {
  throw vscode.FileSystemError.NoPermissions(uri);
}

function textOf(proposal: Proposal, side: Side): string {
  const { content, savedText } = proposal;
  if (side === 'after') return savedText;
  if (side === 'before') return content.before;
  if (side === 'inline') {
    const { lines } = layOutInline(content.shared, proposal.hunks);
    return lines.map(({ text }) => text).join('\n');
  }
  if (content.before === content.shared) return [...content.notes, 'None of its lines change.'].join(' ');
  return `Generated, so folded: ${count(proposal.hunks.length, 'change')}.\nOpen it from the Reviews view.`;
}

/** Serves the documents of each proposal as files that exist only in the editor. */
export function serveProposals({ proposals, queue, daemon }: Services): vscode.Disposable[] {
  const changed = new vscode.EventEmitter<vscode.FileChangeEvent[]>();

  /** A tab can outlive its review, for example across a reload. It then has no proposal. */
  async function locate(uri: vscode.Uri): Promise<{ review: string; side: Side; proposal?: Proposal }> {
    const place = parseProposalUri(uri);
    if (!place) throw vscode.FileSystemError.FileNotFound(uri);
    await queue.loaded;
    const proposal = queue.find(place.review)
      ? await proposals.load(place.review, place.path)
      : proposals.at(uri);
    return { ...place, proposal };
  }

  const provider: vscode.FileSystemProvider = {
    onDidChangeFile: changed.event,
    watch: () => vscode.Disposable.from(),
    async stat(uri) {
      const { proposal, side } = await locate(uri);
      const isWritable = side === 'after' && proposal?.content.isEditable && !proposal.hasEnded;
      return {
        type: vscode.FileType.File,
        ctime: 0,
        mtime: proposal?.modifiedAt ?? 0,
        // The editor refuses to save over a file whose size has changed. Typing is merged instead, so none is given.
        size: 0,
        permissions: isWritable ? undefined : vscode.FilePermission.Readonly,
      };
    },
    async readFile(uri) {
      const { review, proposal, side } = await locate(uri);
      if (proposal) return encode(textOf(proposal, side));
      const ending = await daemon.request('review/ending', { id: review });
      return encode(`This review has ended${ending ? `: ${ending.why}` : ''}.\n`);
    },
    async writeFile(uri, content) {
      const { proposal, side } = await locate(uri);
      if (side !== 'after' || !proposal || proposal.hasEnded) refuse(uri);
      proposal.savedText = new TextDecoder().decode(content);
    },
    readDirectory: () => [],
    createDirectory: () => {},
    delete: refuse,
    rename: refuse,
  };

  return [
    vscode.workspace.registerFileSystemProvider(PROPOSAL_SCHEME, provider, { isCaseSensitive: true }),
    proposals.onDidChange((proposal) => {
      const sides: Side[] = ['before', 'after', 'inline'];
      changed.fire(sides.map((side) => ({ type: vscode.FileChangeType.Changed, uri: proposal.uri(side) })));
    }),
  ];
}
