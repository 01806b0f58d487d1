// Claude Code runs the command of whichever hook answers last, so a rewrite alone confines nothing. At the start
// of a conversation Airlock therefore leaves `guard.sh` among the scripts that Claude Code's shell reads before
// each command. The guard sees the final command, and sends any that is not the wrapper here. One that the model
// asked for is judged as it now reads, and gets a ticket. One that the user typed with `!` is left alone.
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { admitCommand, type RunTicket } from '../../gate';
import { type ShellAnswer, SPENT_TICKET } from '../../protocol/run';
import { oneLine, shellQuote } from '../../support/text';
import { canonicalOrSame } from '../../workspace/paths/canonical';
import { throughOpenFolder } from '../../workspace/paths/open-folder';
import type { HookContext } from '../adapter';
import { parseMessage } from '../common/tool-call';
import { wrappedCommand } from '../common/wrappers';
import guardScript from './guard.sh';
import { type HookMessage, hookMessage } from './messages';
import { AGENT, configurationOf } from './settings';
import { latestCalls, latestCallsOfSubagents } from './transcript';

/** Claude Code reads a file for each SessionStart hook, in the order of their numbers. */
const GUARD_FILE = 'sessionstart-hook-9999.sh';

const shellMessage = hookMessage.extend({ script: z.string(), command: z.string() });

function guardPath(sent: HookMessage, { draft }: HookContext): string | undefined {
  const configuration = configurationOf(sent);
  if (!configuration || !/^[\w-]+$/.test(sent.session_id) || process.platform === 'win32') return undefined;
  const path = join(configuration, 'session-env', sent.session_id, GUARD_FILE);
  // In a draft, the folder that Claude Code reads is not the real one.
  const own = draft?.agent?.requireAttachment().own;
  if (!own) return path;
  return own.places.folder === configuration ? own.locate(path) : undefined;
}

export function guardText(launcher: string, { session_id, transcript_path }: HookMessage): string {
  const [head = '', tail = ''] = wrappedCommand(launcher, '\0').split('\0');
  const values = { launcher, head, tail, conversation: session_id, transcript: transcript_path ?? '' };
  const settings = Object.entries(values).map(([name, value]) => `airlock_${name}=${shellQuote(value)}`);
  // A conversation may be resumed after Airlock has been removed.
  return [...settings, 'if [ -e "$airlock_launcher" ]; then', guardScript, 'fi', ''].join('\n');
}

/**
 * Writes the guard script. A version of Claude Code that would read it has made the folder before it runs this
 * hook.
 */
export function installGuard(sent: HookMessage, context: HookContext): void {
  const path = guardPath(sent, context);
  // In the middle of a conversation Claude Code may have read the folder already, and would never run the guard.
  if (!path || sent.source === 'compact' || !existsSync(dirname(path))) return;
  // A link in the file's place, or in its folder's, must not lead the write elsewhere.
  throughOpenFolder(context.draft ? path : canonicalOrSame(path, { followLast: false }), (safePath) => {
    rmSync(safePath, { force: true });
    writeFileSync(safePath, guardText(context.launcher(), sent), { mode: 0o600, flag: 'wx' });
  });
}

export function isGuarded(sent: HookMessage, context: HookContext): boolean {
  const path = guardPath(sent, context);
  return path !== undefined && existsSync(path);
}

/** Whether `command` is what the script ends by running, and not a step of another hook's set-up before it. */
export function isFinalCommand(script: string, command: string): boolean {
  const [whole = '', wanted = ''] = [script, command].map((text) => text.replace(/['"\\\s]/g, ''));
  if (wanted === '') return false;
  const at = whole.lastIndexOf(`eval${wanted}`);
  if (at < 0) return !whole.includes('&&eval');
  return !whole.includes('&&eval', at + 'eval'.length + wanted.length);
}

/**
 * Finds the ticket that `command` stands for. Calls of one caller have the same rights, so any of that caller's
 * will do.
 */
function likeliestTicket(waiting: [string, RunTicket][], command: string): [string, RunTicket] | undefined {
  const textOf = ([, { admitted }]: [string, RunTicket]): string =>
    String(admitted.call.request.args.command);
  const same = waiting.filter((one) => textOf(one) === command);
  const within = waiting.filter((one) => command.includes(textOf(one)));
  const found = [same, within, waiting].find(({ length }) => length > 0) ?? [];
  return new Set(found.map(([, { admitted }]) => admitted.call.holder)).size === 1 ? found[0] : undefined;
}

/** Ends the admitted call, and takes what another hook has made of it through the gate as a new one. */
async function judgeAgain(ticket: string, command: string, context: HookContext): Promise<ShellAnswer> {
  const { gate, signal } = context;
  const { admitted, ...howToRun } = gate.tickets.claim(ticket);
  const { args } = admitted.call.request;
  const call = admitted.call.another({ args: { ...args, command }, signal });
  const note = `Another hook rewrote it as \`${oneLine(command)}\`, which is ${call.id}.`;
  await admitted.call.record(admitted.call.outcome('modified', note));
  const ruling = await admitCommand(call, command);
  if (!ruling.allowed) return { stop: ruling.reason };
  return { ticket: gate.tickets.issue({ ...howToRun, admitted: ruling }) };
}

/** Answers the guard script, which asks about every command that is not the wrapper. */
export async function answerGuard(raw: unknown, context: HookContext): Promise<ShellAnswer> {
  const { session_id, transcript_path, cwd, script, command } = parseMessage(shellMessage, raw);
  if (!isFinalCommand(script, command)) return { leave: 'setup' };
  const calls = latestCalls(transcript_path ?? '');
  const subagents = latestCallsOfSubagents(transcript_path ?? '');
  const ended = new Set([...(calls?.ended ?? []), ...subagents.ended]);
  // A call that the user or another hook refused leaves its ticket unused.
  const waiting = context.gate.tickets
    .unused()
    .filter(([, { origin }]) => origin?.conversation === session_id && !ended.has(origin.call ?? ''));
  const [ticket, ticketed] = likeliestTicket(waiting, command) ?? [];
  if (ticket && ticketed) {
    const { call, note } = ticketed.admitted;
    // A hook may not change a command that a person has typed in a review.
    return note || call.request.args.command === command ? { ticket } : judgeAgain(ticket, command, context);
  }
  if (waiting.length > 0) return { stop: 'another hook rewrote several commands at once. Send it again.' };

  const { gate } = context;
  const session = gate.findSession(AGENT, session_id);
  const admissions = session && gate.escapes.known(session);
  // A ticket is lost in a restart, or expires. Then only a transcript shows that the model waits for a command.
  const running = [...(calls?.running ?? []), ...(admissions ? [] : subagents.running)];
  if ((calls ?? session) && running.every((id) => admissions?.isExcused(id))) return { leave: 'own' };
  const governing = session ?? (await context.sessionFor(AGENT, session_id, cwd));
  return !governing || context.gate.isPaused(governing) ? { leave: 'own' } : { stop: SPENT_TICKET };
}
