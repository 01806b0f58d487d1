import * as vscode from 'vscode';
import { wasPaused } from '../../server/protocol/scope';
import type { Outcome, TracedCall, TracedSession } from '../../server/protocol/trace';
import { Refusal } from '../../server/support/errors';
import { count } from '../../server/support/text';
import { command, markdown, registerCommands } from '../editor/commands';
import { every } from '../editor/refresh';
import type { RuleRef } from '../editor/show-rule';
import type { Services } from '../state/services';
import { createTree, collapsibleState, icon, type Row } from '../editor/tree';
import { codeBlock, markdownText, plainLabel, joinedLabel } from '../text/escape';
import { clockTime, ruleName, sessionRowWords, shortTarget, timeLeft } from '../text/words';
import { canBeUndone, fileChanges } from '../trace/file-changes';
import { diffText } from './diff-text';
import { redo, undo } from './undo';

const MOST_SESSIONS = 30;
const MOST_CALLS = 200;

const OUTCOME_ICONS: Record<Outcome, vscode.ThemeIcon> = {
  executed: icon('check', 'testing.iconPassed'),
  modified: icon('edit', 'charts.blue'),
  denied: icon('circle-slash', 'testing.iconFailed'),
  failed: icon('error', 'testing.iconErrored'),
  pending: icon('clock', 'testing.iconQueued'),
};

interface CallRef {
  folder: string;
  session: string;
  call: string;
}

function callRow(workspace: string, call: TracedCall): Row & CallRef & RuleRef {
  const ref = { folder: workspace, session: call.session, call: call.id };
  const target = shortTarget(workspace, call);
  const deciding = call.accesses.find(({ effect }) => effect === call.effect && !call.source) ?? call;
  const inPause = wasPaused(call);
  const outcome = call.undone ? 'undone' : call.outcome;
  return {
    ...ref,
    workspace,
    rule: deciding.rule,
    source: deciding.source,
    id: `${call.session}/${call.id}`,
    label: plainLabel(`${call.action} ${target}`),
    description: `${inPause ? 'not judged' : outcome} · ${clockTime(call.time)}`,
    tooltip: markdown(
      `${codeBlock(target.slice(0, 2000), 'text')}\n\n${markdownText(`${call.effect}, by ${ruleName(deciding)}: ${call.reason}`)}`,
    ),
    iconPath: inPause ? icon('debug-pause') : call.undone ? icon('discard') : OUTCOME_ICONS[call.outcome],
    contextValue: `call${fileChanges(call).length > 0 ? '.diff' : ''}${canBeUndone(call) ? '.undo' : ''}${call.undone ? '.redo' : ''}`,
    command: command('airlock.showCall', ref),
  };
}

function sessionRow(
  { daemon, workspaces, sessions }: Services,
  traced: TracedSession,
  newest: boolean,
): Row & Omit<CallRef, 'call'> {
  const { session, workspace, counts } = traced;
  const open = sessions.find(session);
  const frozen = open?.frozen ?? null;
  const state = frozen === null ? 'running' : 'frozen';
  const { label, agent } = sessionRowWords(traced);
  const facts = [
    frozen !== null && 'frozen',
    open?.scopes.length && 'scoped',
    frozen === null && open?.expires && timeLeft(open.expires),
    agent,
    workspaces.nameOf(workspace),
    count(counts.attempted, 'call'),
    counts.denied > 0 && `${counts.denied} denied`,
    clockTime(traced.started),
  ];
  const details = [
    `Session ${session}, for ${traced.user}${traced.ended ? ', ended' : ''}`,
    ...(frozen === null ? [] : [`Frozen: ${frozen}`]),
    ...(open?.scopes ?? []).flatMap((scope) =>
      Object.entries(scope).map(([action, patterns]) => `Scope, ${action}: ${patterns.join(', ')}`),
    ),
  ];
  return {
    folder: workspace,
    session,
    id: session,
    label: plainLabel(label),
    description: joinedLabel(facts),
    tooltip: markdown(details.map((line) => markdownText(line)).join('  \n')),
    iconPath:
      frozen === null
        ? icon(traced.ended ? 'history' : 'pulse')
        : icon('stop-circle', 'list.errorForeground'),
    contextValue: open ? `session.${state}` : 'session',
    collapsibleState: collapsibleState(newest),
    async children() {
      const calls = await daemon.request('trace/calls', { folder: workspace, session, limit: MOST_CALLS });
      const earlier = counts.attempted - MOST_CALLS;
      const earlierRow = {
        label: count(earlier, 'earlier call'),
        command: command('airlock.showTrace', { folder: workspace, session }),
      };
      return [
        ...calls.reverse().map((call) => callRow(workspace, call)),
        ...(earlier > 0 ? [earlierRow] : []),
      ];
    },
  };
}

export function startActivity(services: Services): vscode.Disposable[] {
  const { daemon, workspaces, documents } = services;
  const { view, refresh } = createTree('airlock.activity', async () => {
    // A session's row shows both its trace and its state. Loading both here redraws the row once, not twice.
    await services.sessions.load();
    const lists = workspaces.all.map(({ folder }) =>
      daemon.request('trace/sessions', { folder, limit: MOST_SESSIONS }),
    );
    return (await Promise.all(lists))
      .flat()
      .sort((one, other) => other.started.localeCompare(one.started))
      .map((session, index) => sessionRow(services, session, index === 0));
  });
  const showDiff = async ({ folder, session, call }: CallRef): Promise<void> => {
    const text = diffText(await daemon.request('trace/call', { folder, session, call }));
    if (!text) throw new Refusal('no diff was recorded for this call');
    await documents.show(`Changes of ${call}.diff`, session, text);
  };
  return [
    view,
    daemon.on('trace/changed', refresh),
    workspaces.onDidChange(refresh),
    services.sessions.onDidChange(refresh),
    every(30_000, () => services.sessions.all.some(({ expires }) => expires) && refresh()),
    ...registerCommands({
      'airlock.showCallDiff': showDiff,
      'airlock.undo': (row?: Row & CallRef) => undo(services, row),
      'airlock.redo': (row?: Row & CallRef) => redo(services, row),
    }),
  ];
}
