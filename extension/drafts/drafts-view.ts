import { basename, dirname } from 'node:path';
import * as vscode from 'vscode';
import type { DraftInfo } from '../../server/protocol/drafts';
import { filesToRead } from '../../server/protocol/words/review-display';
import type { ReviewFile } from '../../server/protocol/reviews';
import { count } from '../../server/support/text';
import { callRow } from '../activity/activity';
import { command, markdown } from '../editor/commands';
import { rowUri } from '../editor/row-uri';
import { collapsibleState, icon, type Row } from '../editor/tree';
import type { Services } from '../state/services';
import { joinedLabel, markdownText, plainLabel } from '../text/escape';
import { lineCountLabel } from '../text/review-words';
import { clockTime, KIND_WORDS, sessionRowWords } from '../text/words';

/** The Activity view and the Trace panel have the calls before these. */
const LATEST_CALLS = 50;

/** A draft, or one file of it. */
export interface DraftRef {
  draft: string;
  path?: string;
}

export function stateOf({ review, running }: DraftInfo): string {
  return review ? 'in review' : running ? 'running' : 'stopped';
}

function fileRow(draft: DraftInfo, file: ReviewFile): Row {
  const { path, renamedFrom, kind } = file;
  const place = renamedFrom ? `from ${renamedFrom}` : dirname(path) !== '.' && dirname(path);
  return {
    id: `${draft.id}:${path}`,
    label: plainLabel(basename(path)),
    description: joinedLabel([lineCountLabel([file]), place]),
    resourceUri: rowUri(path, { kind: renamedFrom ? 'rename' : kind }),
    iconPath: vscode.ThemeIcon.File,
    tooltip: markdown(markdownText(path)),
    accessibilityInformation: { label: plainLabel(`${path}, ${KIND_WORDS[kind]}`) },
    command: command('airlock.draft.showDiff', { draft: draft.id, path }),
  };
}

function callsRow({ daemon }: Services, { id, workspace, sessions }: DraftInfo, isExpanded: boolean): Row {
  return {
    id: `${id}/calls`,
    label: 'Calls',
    description: 'newest first',
    collapsibleState: collapsibleState(isExpanded),
    async children() {
      const rows: Row[] = [];
      for (const session of sessions.toReversed()) {
        const limit = LATEST_CALLS - rows.length;
        if (limit <= 0) break;
        // A session's trace may have been pruned, while its draft stays.
        const calls = await daemon
          .request('trace/calls', { folder: workspace, session, limit })
          .catch(() => []);
        rows.push(...calls.reverse().map((call) => callRow(workspace, call)));
      }
      return rows;
    },
  };
}

/** One draft's calls would push the other drafts out of sight, so they start open only where it is alone. */
export function draftRow(services: Services, draft: DraftInfo, isAlone: boolean): Row & DraftRef {
  const { id, review, running, workspace, created, task } = draft;
  const files = filesToRead(draft);
  const { label, agent } = sessionRowWords(draft);
  const size = files.length > 0 ? count(files.length, 'file') : 'no changes yet';
  const show = files.length > 0 ? command('airlock.draft.showDiff', { draft: id }) : undefined;
  return {
    draft: id,
    // The Reviews view lists the files of a draft in review, so its row here is drawn anew, and closed.
    id: review ? `${id}/in-review` : id,
    label: plainLabel(label),
    description: joinedLabel([
      stateOf(draft),
      size,
      lineCountLabel(files),
      agent,
      services.workspaces.nameOf(workspace),
    ]),
    tooltip: markdown(
      [task, `${id}, by ${draft.agent}, since ${clockTime(created)}. Nothing in it has landed.`]
        .flatMap((line) => (line ? markdownText(line) : []))
        .join('\n\n'),
    ),
    iconPath: icon(review ? 'git-pull-request' : running ? 'pulse' : 'git-pull-request-draft'),
    contextValue: `draft${running ? '' : '.stopped'}${files.length > 0 ? '.changed' : ''}`,
    collapsibleState: collapsibleState(!review),
    command: review ? command('airlock.openReview', { review }) : show,
    children: () => [...files.map((file) => fileRow(draft, file)), callsRow(services, draft, isAlone)],
  };
}
