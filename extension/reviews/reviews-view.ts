import { basename, dirname } from 'node:path';
import * as vscode from 'vscode';
import type { Risk } from '../../server/protocol/decision';
import type { Review, ReviewFile } from '../../server/protocol/reviews';
import { count } from '../../server/support/text';
import { command, markdown } from '../editor/commands';
import { editorUri } from '../editor/paths';
import { every } from '../editor/refresh';
import type { Services } from '../state/services';
import { createTree, collapsibleState, icon, type Row } from '../editor/tree';
import { codeBlock, markdownText, plainLabel, joinedLabel } from '../text/escape';
import {
  capitalised,
  headline,
  KIND_WORDS,
  obstacles,
  request,
  ruleName,
  shortTarget,
  timeLeft,
} from '../text/words';
import { announceArrivals } from './arrivals';
import { CALL, type ReviewRef } from '../state/sheet';
import { whyAsked } from './summary';

const RISK_ICONS: Record<Risk, vscode.ThemeIcon> = {
  low: icon('request-changes'),
  medium: icon('request-changes'),
  high: icon('warning', 'list.warningForeground'),
  critical: icon('error', 'list.errorForeground'),
};

function fact(iconPath: vscode.ThemeIcon, text: string, more: Row = {}): Row {
  return { iconPath, label: plainLabel(text), tooltip: markdown(markdownText(text, 4000)), ...more };
}

function fileRow({ drafts }: Services, review: Review, file: ReviewFile): Row & ReviewRef {
  const ref = { review: review.id, path: file.path };
  const draft = drafts.find(review.id);
  const skipped = draft?.skipped.has(file.path);
  const state = [
    dirname(file.path) !== '.' && dirname(file.path),
    file.renamedFrom ? `renamed from ${file.renamedFrom}` : KIND_WORDS[file.kind],
    draft?.sheets.get(file.path)?.edited && 'edited by you',
    file.conflict && 'conflict',
    file.unsaved && 'unsaved',
    file.mayBeYours && 'may be yours',
    skipped && 'skipped',
  ];
  const choosable = review.files.length > 1 && !review.whole;
  const { Checked, Unchecked } = vscode.TreeItemCheckboxState;
  return {
    ...ref,
    id: `${review.id}:${file.path}`,
    label: plainLabel(basename(file.path)),
    description: joinedLabel(state),
    tooltip: markdown([file.path, ...obstacles(file)].map((line) => markdownText(line)).join('\n\n')),
    resourceUri: editorUri(review.workspace, file.path),
    iconPath: vscode.ThemeIcon.File,
    checkboxState: choosable
      ? { state: skipped ? Unchecked : Checked, tooltip: 'Include this file' }
      : undefined,
    command: command('airlock.openReview', ref),
  };
}

function detailRows(services: Services, review: Review): Row[] {
  const { id, workspace, rule, source } = review;
  const args = Object.entries(review.args).map(([name, value]) =>
    fact(icon('symbol-field'), `${name}: ${typeof value === 'string' ? value : JSON.stringify(value)}`),
  );
  return [
    ...review.warnings.map((warning) => fact(icon('warning', 'list.warningForeground'), warning)),
    ...review.files.map((file) => fileRow(services, review, file)),
    fact(
      icon(review.action === 'run' ? 'terminal' : 'tools'),
      `${review.tool}: ${shortTarget(workspace, review)}`,
      {
        id: `${id}/call`,
        children: () => args,
        collapsibleState: args.length > 0 ? collapsibleState(false) : undefined,
        command: review.editable ? command('airlock.openReview', { review: id, path: CALL }) : undefined,
      },
    ),
    fact(icon('law'), `${capitalised(review.risk)} risk, by ${ruleName(review)}`, {
      description: plainLabel(review.reason),
      tooltip: markdown(markdownText(`${review.reason} (${source ?? 'built in'})`)),
      command: command('airlock.showRule', { workspace, rule, source }),
    }),
    ...review.connections.map((connection) => fact(icon('globe'), `Connected to ${connection}`)),
    fact(icon('discard'), review.undo),
    fact(icon('clock'), capitalised(timeLeft(review.expires))),
  ];
}

function reviewRow(services: Services, review: Review): Row & ReviewRef {
  const args = codeBlock(JSON.stringify(review.args, null, 2).slice(0, 2000), 'json');
  return {
    review: review.id,
    id: `${review.id}/${review.kept}`,
    label: plainLabel(capitalised(request(review))),
    description: joinedLabel([review.agent, services.workspaces.nameOf(review.workspace)]),
    tooltip: markdown(
      `**${markdownText(headline(review))}**\n\n${whyAsked(review, [])}\n\n${args}`,
      'airlock.showRule',
    ),
    accessibilityInformation: { label: plainLabel(`${headline(review)}, ${review.risk} risk`) },
    iconPath: review.kept ? icon('archive') : RISK_ICONS[review.risk],
    contextValue: review.kept ? 'kept' : review.remember.length > 0 ? 'waiting.rememberable' : 'waiting',
    collapsibleState: collapsibleState(!review.kept),
    command: command('airlock.openReview', { review: review.id }),
    children: () => detailRows(services, review),
  };
}

export function createReviewsView(services: Services): vscode.Disposable[] {
  const { queue, drafts } = services;
  const { view, refresh } = createTree('airlock.reviews', () => {
    const kept = queue.all.filter((review) => review.kept);
    const keptRow: Row = {
      id: 'kept',
      label: 'Denied or expired',
      description: `${kept.length} kept`,
      tooltip: 'No agent waits for these. You can still apply them.',
      collapsibleState: collapsibleState(false),
      children: () => kept.map((review) => reviewRow(services, review)),
    };
    return [
      ...queue.waiting.map((review) => reviewRow(services, review)),
      ...(kept.length > 0 ? [keptRow] : []),
    ];
  });
  return [
    view,
    announceArrivals(services, view),
    queue.onDidChange(() => {
      const value = queue.waiting.length;
      view.badge = { value, tooltip: `${count(value, 'review')} waiting` };
      refresh();
    }),
    drafts.onDidChange(refresh),
    every(30_000, () => queue.all.length > 0 && refresh()),
    view.onDidChangeCheckboxState(({ items }) => {
      for (const [row, state] of items) {
        const { review, path } = row as Row & Required<ReviewRef>;
        drafts.setSkipped(review, path, state === vscode.TreeItemCheckboxState.Unchecked);
      }
    }),
  ];
}
