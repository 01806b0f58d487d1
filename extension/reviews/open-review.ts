import { basename } from 'node:path';
import * as vscode from 'vscode';
import { filesToRead, isGenerated } from '../../server/protocol/words/review-display';
import type { Review } from '../../server/protocol/reviews';
import { type Comparison, MOST_FILES_IN_A_TAB, showComparisons } from '../editor/tabs';
import type { Proposal } from '../state/proposal';
import { CALL, type ReviewRef } from '../state/proposal-uris';
import type { Services } from '../state/services';
import { plainLabel } from '../text/escape';
import type { ReviewedHunk } from '../text/hunk-decisions';
import { layOutInline } from '../text/inline-layout';
import { whoAsks } from '../text/review-words';
import { wordEdits } from '../text/word-edits';
import { IMAGE_EDITOR, isImage } from './image-preview';

/** This many characters of a long edit are brought into sight, so that its start stays there too. */
const CHARACTERS_IN_SIGHT = 20;

/** `diff` opens the editor's own diff, which can be typed in. `inline` opens one text with buttons on each hunk. */
export type ReviewStyle = 'diff' | 'inline';

export interface OpenOptions extends ReviewRef {
  /** The hunk with this key is revealed, in place of the first one. */
  hunk?: string;
}

function comparisonOf(proposal: Proposal, isFolded = false): Comparison {
  const after = proposal.uri(isFolded ? 'folded' : 'after');
  return {
    label: after,
    before: isFolded ? after.with({ fragment: 'before' }) : proposal.uri('before'),
    after,
  };
}

/** Half of a diff is narrow. With the cursor here, the editor scrolls sideways until the first changed words show. */
function endOfFirstEdit({ newStart, removed: [old], added: [fresh] }: ReviewedHunk): vscode.Position {
  const [edit] = old !== undefined && fresh !== undefined ? wordEdits(old, fresh) : [];
  return new vscode.Position(newStart, edit ? Math.min(edit.newEnd, edit.newStart + CHARACTERS_IN_SIGHT) : 0);
}

async function openOverview({ proposals }: Services, review: Review): Promise<void> {
  const files = filesToRead(review);
  const shown = await Promise.all(
    files.slice(0, MOST_FILES_IN_A_TAB).map(({ path }) => proposals.load(review.id, path)),
  );
  // The editor would print the whole of a file that was only renamed.
  const isOnlyRenamed = ({ path, content }: Proposal): boolean =>
    content.before === content.shared && files.some((file) => file.path === path && file.renamedFrom);
  const comparisons = shown.map((proposal) =>
    comparisonOf(proposal, isGenerated(proposal.path) || isOnlyRenamed(proposal)),
  );
  await showComparisons(plainLabel(whoAsks(review), 44), comparisons, { of: files.length });
}

async function openFile(
  review: Review,
  proposal: Proposal,
  style: ReviewStyle,
  key: string | undefined,
): Promise<void> {
  const { content, path } = proposal;
  if (isImage(proposal))
    return vscode.commands.executeCommand('vscode.openWith', proposal.uri('image'), IMAGE_EDITOR, {
      preview: false,
    });
  const { hunks } = layOutInline(content.shared, proposal.hunks);
  const target =
    hunks.find(({ hunk }) => hunk.key === key) ?? hunks.find(({ hunk }) => hunk.state === 'undecided');
  if (style === 'inline' && content.isText) {
    const selection = target && new vscode.Range(target.line, 0, target.line, 0);
    await vscode.window.showTextDocument(proposal.uri('inline'), { preview: false, selection });
    return;
  }
  const title = `${plainLabel(basename(path), 30)} (${plainLabel(whoAsks(review), 36)})`;
  await showComparisons(title, [comparisonOf(proposal)], { at: target && endOfFirstEdit(target.hunk) });
}

/** Opens one file of a review or, with no path, the whole review. Only a person's own act may call this. */
export async function openReview(
  services: Services,
  ref: OpenOptions,
  style: ReviewStyle = 'diff',
): Promise<void> {
  const { queue, proposals } = services;
  const review = queue.get(ref.review);
  const [first, second] = filesToRead(review);
  if (ref.path === undefined && second) return openOverview(services, review);
  const proposal = await proposals.load(review.id, ref.path ?? first?.path ?? CALL);
  const { path } = proposal;
  if (path === CALL) {
    await vscode.window.showTextDocument(proposal.uri('after'), { preview: false });
    return;
  }
  await openFile(review, proposal, style, ref.hunk);
  if (queue.find(review.id)?.progress.viewed.includes(path) === false)
    await queue
      .recordProgress(review.id, { step: 'view', path, viewed: true })
      .catch(services.daemon.logFailure);
}
