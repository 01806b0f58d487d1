import * as vscode from 'vscode';
import type { Grant } from '../../server/protocol/grants';
import { registerCommands } from '../editor/commands';
import { coalesced } from '../editor/refresh';
import type { Services } from '../editor/services';
import { createTree, icon, type Row } from '../editor/tree';
import { plain } from '../text/escape';
import { clockTime } from '../text/words';

type GrantRow = Row & Pick<Grant, 'id' | 'action' | 'pattern'> & { folder: string };

function grantRow(folder: string, { id, action, pattern, reason, expires }: Grant): GrantRow {
  return {
    id,
    folder,
    action,
    pattern,
    label: plain(`${action} ${pattern}`),
    description: plain(`${expires ? `until ${clockTime(expires)}` : 'for the session'} · ${reason}`),
    iconPath: icon('key'),
  };
}

/** The Grants view, which takes up room only while there are any. */
export function startGrants({ daemon, workspaces, log }: Services): vscode.Disposable[] {
  let rows: GrantRow[] = [];
  let expiry: NodeJS.Timeout | undefined;
  const { view, refresh } = createTree('airlock.grants', () => rows);
  const load: () => void = coalesced(
    async () => {
      const lists = await Promise.all(
        workspaces.all.map(async ({ folder }) => ({
          folder,
          grants: await daemon.request('grant/list', { folder }),
        })),
      );
      rows = lists.flatMap(({ folder, grants }) => grants.map((grant) => grantRow(folder, grant)));
      const ends = lists.flatMap(({ grants }) =>
        grants.flatMap(({ expires }) => (expires ? Date.parse(expires) : [])),
      );
      clearTimeout(expiry);
      if (ends.length > 0) expiry = setTimeout(load, Math.min(Math.min(...ends) - Date.now(), 3_600_000));
      await vscode.commands.executeCommand('setContext', 'airlock.hasGrants', rows.length > 0);
      refresh();
    },
    (error) => log.debug(String(error)),
  );
  return [
    view,
    new vscode.Disposable(() => clearTimeout(expiry)),
    // Grants, revocations and a session's end belong to no call.
    daemon.on('trace/changed', ({ calls }) => calls.length === 0 && load()),
    workspaces.onDidChange(load),
    ...registerCommands({
      'airlock.revokeGrant': ({ id }: GrantRow) => daemon.request('grant/revoke', { id }),
    }),
  ];
}
