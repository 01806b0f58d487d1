import * as vscode from 'vscode';
import type { TracedCall, TracedSession } from '../../server/protocol/trace';
import { Refusal } from '../../server/support/errors';
import { count } from '../../server/support/text';
import {
  describeDecision,
  LOOKS,
  notableCounts,
  remarksOn,
  resultWords,
  shownResult,
} from '../../server/trace-view/account';
import { command, markdown, registerCommands } from '../editor/commands';
import { every } from '../editor/refresh';
import type { RuleRef } from '../editor/show-rule';
import type { Services } from '../state/services';
import { createTree, collapsibleState, icon, type Row } from '../editor/tree';
import { codeBlock, markdownText, markdownWithCode, plainLabel, joinedLabel } from '../text/escape';
import { clockTime, sessionRowWords, timeLeft } from '../text/words';
import { canBeUndone, fileChanges } from '../trace/file-changes';
import { diffText } from './diff-text';
import { redo, undo } from './undo';
import { shownCall } from '../../server/protocol/words/targets';

const MOST_SESSIONS = 30;
const MOST_CALLS = 200;

interface CallRef {
  folder: string;
  session: string;
  call: string;
}

export function callRow(workspace: string, call: TracedCall): Row & CallRef & RuleRef {
  const ref = { folder: workspace, session: call.session, call: call.id };
  const { action, target } = shownCall(workspace, call);
  const { rule, source } = call;
  const result = shownResult(call);
  const deciding = call.accesses.find((access) => access.rule === rule && access.source === source);
  // Where a call was refused something that no rule refused, its decision would seem to say the opposite.
  const decision = call.effect === 'allow' && result !== 'executed' ? [] : [describeDecision(call)];
  return {
    ...ref,
    workspace,
    rule,
    source,
    decided: { session: call.session, policy: deciding?.policy ?? call.policy },
    id: `${call.session}/${call.id}`,
    label: plainLabel(`${action} ${target}`),
    description: [resultWords(result), ...remarksOn(call), clockTime(call.time)].join(' · '),
    tooltip: markdown(
      [
        codeBlock(target.slice(0, 2000), 'text'),
        ...[call.explanation, ...decision].map((text) => markdownWithCode(text)),
      ].join('\n\n'),
    ),
    iconPath: icon(LOOKS[result].icon, LOOKS[result].colour),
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
  // The trace remembers a freeze after the daemon that held the session has gone.
  const isFrozen = traced.frozen || Boolean(open?.frozen);
  const state = isFrozen ? 'frozen' : 'running';
  const { label, agent } = sessionRowWords(traced);
  const facts = [
    isFrozen && 'frozen',
    open?.scopes.length && 'scoped',
    !isFrozen && open?.expires && timeLeft(open.expires),
    agent,
    workspaces.nameOf(workspace),
    count(counts.attempted, 'call'),
    ...notableCounts(counts),
    clockTime(traced.started),
  ];
  const details = [
    `Session ${session}, for ${traced.user}${traced.ended ? ', ended' : ''}`,
    ...(isFrozen ? [open?.frozen ? `Frozen: ${open.frozen}` : 'Frozen'] : []),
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
    iconPath: !isFrozen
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

/** A person's act while no session was open, such as a pause. It has no calls to show. */
function actRow({ session, started }: TracedSession, act: string): Row {
  return {
    id: session,
    label: plainLabel(act),
    description: clockTime(started),
    tooltip: markdown(markdownText(act, 1000)),
    iconPath: icon('person'),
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
    const all = (await Promise.all(lists))
      .flat()
      .sort((one, other) => other.started.localeCompare(one.started));
    const newest = all.find(({ act }) => act === null);
    return all.map((one) =>
      one.act === null ? sessionRow(services, one, one === newest) : actRow(one, one.act),
    );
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
