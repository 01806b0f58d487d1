import * as vscode from 'vscode';
import type { Grant } from '../../server/protocol/grants';
import { markdown, registerCommands, setContext } from '../editor/commands';
import { coalesced, every } from '../editor/refresh';
import type { Services } from '../state/services';
import { createTree, icon, onRow, type Row } from '../editor/tree';
import { codeBlock, markdownText, plainLabel } from '../text/escape';
import { clockTime, timeLeft } from '../text/words';
import { lunchAndPauseCommands } from './lunch-and-pause';

type GrantRow = Row & Pick<Grant, 'id' | 'action' | 'pattern'> & { folder: string };

function holderOf({ session, holder }: Grant): string {
  if (session === null) return "every session in this repository's worktrees";
  return holder === null ? session : `subagent ${holder} of ${session}`;
}

function grantRow(folder: string, grant: Grant): GrantRow {
  const { id, session, action, pattern, reason, approver, expires, lunch } = grant;
  const scope = lunch ? 'Every reversible edit' : `${action} ${pattern}`;
  const untimed = session === null ? 'always' : 'for the session';
  const facts = [
    `For: ${holderOf(grant)}`,
    `Reason: ${reason}`,
    `Approver: ${approver}`,
    `Lasts: ${expires ? `until ${clockTime(expires)}` : untimed}`,
  ];
  return {
    id,
    folder,
    action,
    pattern,
    label: plainLabel(scope),
    description: plainLabel(`${expires ? timeLeft(expires) : untimed} · ${approver} · ${reason}`),
    tooltip: markdown(
      `${codeBlock(scope, 'text')}\n\n${facts.map((fact) => markdownText(fact)).join('  \n')}`,
    ),
    iconPath: icon(lunch ? 'coffee' : expires ? 'watch' : session === null ? 'pin' : 'key'),
    contextValue: lunch ? 'lunch' : 'grant',
  };
}

/** Starts the Grants view, which is shown only while there are grants. */
export function startGrants(services: Services): vscode.Disposable[] {
  const { daemon, workspaces } = services;
  let listed: { folder: string; grant: Grant }[] = [];
  const { view, refresh } = createTree('airlock.grants', () =>
    listed.map(({ folder, grant }) => grantRow(folder, grant)),
  );
  const load = coalesced(async () => {
    const lists = workspaces.all.map(async ({ folder }) =>
      (await daemon.request('grant/list', { folder })).map((grant) => ({ folder, grant })),
    );
    // Two worktrees of one repository list the same lasting grants, so duplicates are removed.
    listed = [...new Map((await Promise.all(lists)).flat().map((one) => [one.grant.id, one])).values()];
    setContext('airlock.hasGrants', listed.length > 0);
    refresh();
  }, daemon.logFailure);
  return [
    view,
    every(20_000, refresh),
    // Grants, revocations and the end of a session are the trace events that name no call.
    daemon.on('trace/changed', ({ calls }) => calls.length === 0 && load()),
    workspaces.onDidChange(load),
    ...registerCommands({
      ...lunchAndPauseCommands(services),
      'airlock.revokeGrant': onRow(({ id }: GrantRow) => daemon.request('grant/revoke', { id })),
    }),
  ];
}
