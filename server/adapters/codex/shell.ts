import type { Caller } from '../../gate/caller';
import { type AdmittedCommand, gateCommand } from '../../gate/command';
import { execute, NO_RESULT } from '../../gate/execution';
import type { RunRequest, RunResult } from '../../protocol/run';
import { describeError } from '../../support/errors';
import { oneLine, shellQuote } from '../../support/text';
import type { ToolAnswer, Use } from '../common/tool-call';
import { command } from '../common/tools';
import { offerPipes } from '../run/pipes';
import { conversationOf } from './conversation';
import type { CodexCall } from './messages';
import { ownRules } from './own-settings';

export const ASKS_FIRST = 'Codex is set to change nothing without asking.';

/**
 * Codex gives its model control back while a command still runs, and the model need never look again. So
 * what became of the changes stays as news for its next call, until Codex reports the command as over.
 */
async function run(
  admitted: AdmittedCommand,
  id: string | undefined,
  { env, terminal, umask }: RunRequest,
  caller: Caller,
): Promise<RunResult> {
  const { call, text } = admitted;
  const { unheard } = conversationOf(call.session);
  const report = ({ notes, status }: RunResult): string =>
    `the command that you left running (${oneLine(text, 80)}) has ended, with status ${status}. ${notes.join('\n') || 'The user approved its changes.'}`;
  const tell = (): void => {
    if (!unheard.has(id)) unheard.set(id, call.session.tellLater(call.holder, finished.then(report)));
  };
  const finished = execute(admitted, {
    ...caller,
    env,
    terminal,
    umask,
    // A shell that is typed into must see later edits, and outlive the time limit.
    background: terminal !== null,
    stopped() {
      caller.stopped();
      call.request.waiting = (review) => {
        caller.waiting(review, false);
        tell();
      };
    },
  });
  const result = await finished;
  if (result.notes.length > 0) tell();
  return result;
}

/** Where Airlock has no sandbox, Codex's own is the better place for a command. */
async function inCodexSandbox({ call }: Use, text: string): Promise<ToolAnswer> {
  const admitted = await gateCommand(call, text);
  if (!admitted.allowed) return { stop: admitted.reason };
  const { note } = admitted;
  await call.record(
    call.outcome(note ? 'modified' : 'executed', note ?? 'Codex ran it, so its changes are not known'),
  );
  return note ? { input: { command: admitted.text }, note: `Airlock: ${note}` } : {};
}

export async function shell(use: Use<CodexCall>, text: string): Promise<ToolAnswer> {
  const { call, gate, message } = use;
  if (call.level === 'checked') return inCodexSandbox(use, text);
  call.request.agentRules = ownRules(message.sent, call.root, call.services.folders.home);
  const answer = await command(use, text, { timeout: undefined, background: false }, () => ({}));
  if ('stop' in answer) return answer;

  if (message.turn.readOnly) call.request.askBecause = ASKS_FIRST;
  const { ticket = '' } = answer;
  const pipes = await offerPipes(call.session, async (request, caller) => {
    const done = use.keepDaemon();
    try {
      const { admitted } = gate.tickets.claim(request.ticket === ticket ? ticket : '');
      return await run(admitted, message.id, request, caller);
    } catch (error) {
      return { ...NO_RESULT, failed: true, notes: [describeError(error)] };
    } finally {
      done();
    }
  });
  // The comment is for the person, to whom Codex shows only this line.
  const wrapper = `exec ${shellQuote(use.launcher())} run --ticket ${ticket} --pipes ${shellQuote(pipes)} # ${oneLine(text)}`;
  return { ticket, input: { command: wrapper } };
}
