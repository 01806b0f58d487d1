import { basename, dirname } from 'node:path';
import * as vscode from 'vscode';
import type { SessionChanges } from '../../server/protocol/changes';
import type { TracedSession } from '../../server/protocol/trace';
import { count } from '../../server/support/text';
import { command } from '../editor/commands';
import type { Services } from '../state/services';
import { collapsibleState, icon, type Row } from '../editor/tree';
import { plainLabel, joinedLabel } from '../text/escape';
import { hunksBetween } from '../text/hunks';
import { shownSides } from '../text/file-sides';
import { clockTime, sessionRowWords } from '../text/words';
import { rowUri } from '../editor/row-uri';

/** Files that a session changed or, with `hunk`, one hunk of one of them. */
export interface ChangeRef {
  folder: string;
  session: string;
  paths: string[];
  hunk?: { path: string; hash: string; line: number };
}

async function hunkRows({ daemon }: Services, file: ChangeRef, path: string): Promise<(Row & ChangeRef)[]> {
  const diff = await daemon.request('changes/file', { folder: file.folder, session: file.session, path });
  const { before, after, isText } = shownSides(diff);
  const hash = diff.after?.hash;
  if (!isText || !hash) return [];
  return hunksBetween(before, after).map(({ newStart: line, added, removed }) => {
    const ref = { ...file, hunk: { path, hash, line } };
    return {
      ...ref,
      id: `${file.session}:${path}:${line}`,
      label: `Line ${line + 1}`,
      description: plainLabel(
        `+${added.length} −${removed.length} · ${(added[0] ?? removed[0] ?? '').trim()}`,
      ),
      iconPath: icon('diff'),
      contextValue: 'change',
      command: command('airlock.openChanges', ref),
    };
  });
}

function sessionRow(
  services: Services,
  changes: SessionChanges,
  traced: TracedSession | undefined,
): Row & ChangeRef {
  const { workspace: folder, session, files } = changes;
  const { label, agent } = sessionRowWords({ ...changes, ...traced });
  const facts = [
    agent,
    services.workspaces.nameOf(folder),
    count(files.length, 'file'),
    clockTime(changes.time),
  ];
  return {
    folder,
    session,
    paths: files.map(({ path }) => path),
    id: session,
    label: plainLabel(label),
    description: joinedLabel(facts),
    iconPath: icon('diff-multiple'),
    contextValue: 'change.session',
    collapsibleState: collapsibleState(true),
    children: () =>
      files.map(({ path, kind }) => {
        const ref = { folder, session, paths: [path] };
        return {
          ...ref,
          id: `${session}:${path}`,
          label: plainLabel(basename(path)),
          description: joinedLabel([dirname(path) !== '.' && dirname(path)]),
          resourceUri: rowUri(path, { kind }),
          tooltip: plainLabel(path),
          iconPath: vscode.ThemeIcon.File,
          contextValue: 'change',
          collapsibleState: kind === 'modify' ? collapsibleState(false) : undefined,
          command: command('airlock.openChanges', ref),
          children: () => hunkRows(services, ref, path),
        };
      }),
  };
}

export async function changeRows(services: Services): Promise<Row[]> {
  const lists = services.workspaces.all.map(async ({ folder }) => {
    const changed = await services.daemon.request('changes/list', { folder });
    // Only a session's trace knows its prompt.
    const traced = changed.length > 0 ? await services.daemon.request('trace/sessions', { folder }) : [];
    const byId = new Map(traced.map((one) => [one.session, one]));
    return changed.map((changes) => sessionRow(services, changes, byId.get(changes.session)));
  });
  return (await Promise.all(lists)).flat();
}
