import { randomBytes } from 'node:crypto';
import { extname } from 'node:path';
import * as vscode from 'vscode';
import type { Review } from '../../server/protocol/reviews';
import { oneLine } from '../../server/support/text';
import type { Proposal } from '../state/proposal';
import { parseProposalUri } from '../state/proposal-uris';
import type { Services } from '../state/services';
import { fileWarnings, reviewWarnings, whoAsksAndWhy } from '../text/review-words';

export const IMAGE_EDITOR = 'airlock.image';

const IMAGE_TYPES: Record<string, string> = {
  '.png': 'image/png',
  '.jpg': 'image/jpeg',
  '.jpeg': 'image/jpeg',
  '.gif': 'image/gif',
  '.webp': 'image/webp',
  '.avif': 'image/avif',
  '.bmp': 'image/bmp',
  '.ico': 'image/x-icon',
};

const STYLES = `
body { padding: 12px 20px; }
main { display: flex; flex-wrap: wrap; gap: 20px; }
figure { flex: 1 1 240px; min-width: 0; margin: 0; }
h2 { font-size: 1em; margin: 8px 0; }
img { max-width: 100%; max-height: 60vh; min-width: 32px; border: 2px solid var(--tone);
  background: repeating-conic-gradient(#8883 0 25%, transparent 0 50%) 0 0 / 16px 16px; }
figcaption { margin-top: 8px; white-space: pre-line; overflow-wrap: anywhere; color: var(--vscode-descriptionForeground); }
.before { --tone: var(--vscode-gitDecoration-deletedResourceForeground); }
.after { --tone: var(--vscode-gitDecoration-addedResourceForeground); }
.warning { color: var(--vscode-editorWarning-foreground); }
`;

const imageType = (path: string): string | undefined => IMAGE_TYPES[extname(path).toLowerCase()];
const escapeHtml = (text: string): string => text.replace(/[&<>"']/g, (mark) => `&#${mark.charCodeAt(0)};`);

export function isImage({ path, content }: Proposal): boolean {
  return !content.isText && imageType(path) !== undefined;
}

async function previewHtml(
  { daemon }: Services,
  review: Review,
  { path, content }: Proposal,
): Promise<string> {
  const file = review.files.find((one) => one.path === path);
  async function figure(side: 'before' | 'after', title: string, facts: string): Promise<string> {
    if (!facts) return '';
    const source = (side === 'before' && file?.renamedFrom) || path;
    const bytes = await daemon.request('review/bytes', { id: review.id, path: source, side });
    const image = bytes
      ? `<img alt="${title}" src="data:${imageType(path)};base64,${bytes}">`
      : 'No preview.';
    return `<figure class="${side}"><h2>${title}</h2>${image}<figcaption>${escapeHtml(facts.replace('Large or binary file\n', ''))}</figcaption></figure>`;
  }
  const warnings = [...reviewWarnings(review), ...(file ? fileWarnings(review, file) : []), ...content.notes];
  const nonce = randomBytes(16).toString('hex');
  return `<!doctype html>
<html lang="en">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'nonce-${nonce}'">
<style nonce="${nonce}">${STYLES}</style>
<p>${escapeHtml(oneLine(whoAsksAndWhy(review), 1000))}</p>
${warnings.map((warning) => `<p class="warning">⚠ ${escapeHtml(oneLine(warning, 1000))}</p>`).join('')}
<main>${await figure('before', 'Now', content.before)}${await figure('after', 'Proposed', content.proposed)}</main>
</html>`;
}

/** Shows the two sides of an image next to each other, in a page that runs no script. */
export function serveImagePreviews(services: Services): vscode.Disposable {
  const { queue, proposals, daemon } = services;
  return vscode.window.registerCustomEditorProvider(IMAGE_EDITOR, {
    openCustomDocument: (uri) => ({ uri, dispose: () => {} }),
    async resolveCustomEditor({ uri }, panel) {
      await queue.loaded;
      const place = parseProposalUri(uri);
      if (!place || !queue.find(place.review)) {
        panel.webview.html = 'This review has ended.';
        return;
      }
      const proposal = await proposals.load(place.review, place.path);
      const draw = async (): Promise<void> => {
        panel.webview.html = await previewHtml(services, queue.get(place.review), proposal);
      };
      const redrawing = proposals.onDidChange((one) => one === proposal && draw().catch(daemon.logFailure));
      panel.onDidDispose(() => redrawing.dispose());
      await draw();
    },
  });
}
