// A call escapes when the agent runs it in a form that Airlock did not admit, as after another hook rewrote it. These
// functions compare the agent's report on a call with what was admitted, which `gate.escapes` remembers.
import { resolve } from 'node:path';
import { isImpossiblePath, type Session } from '../../gate';
import { logError } from '../../support/log';
import { oneLine } from '../../support/text';
import type { HookContext } from '../adapter';
import { pathsInPatch } from './patch/parse';
import { finalInput, type GoAhead, type ToolCall, type ToolInput } from './tool-call';

const PATH_FIELDS = ['file_path', 'filePath', 'notebook_path', 'path', 'paths', 'dir_path'];

export function pathsOf({ tool, cwd }: ToolCall, input: ToolInput): string[] {
  const patch =
    tool === 'apply_patch' ? (input.patch ?? input.patchText ?? input.command ?? input.input) : undefined;
  return [...PATH_FIELDS.map((name) => input[name]), typeof patch === 'string' ? pathsInPatch(patch) : []]
    .flat()
    .filter((path): path is string => typeof path === 'string' && !isImpossiblePath(path))
    .map((path) => resolve(cwd, path));
}

/** Remembers what an admitted call may do, so that the agent's report on it can be checked. */
export function noteAdmitted(
  session: Session,
  message: ToolCall,
  answer: GoAhead,
  context: HookContext,
): void {
  const admissions = context.gate.escapes.of(session);
  const { id, tool } = message;
  if (answer.ticket) {
    if (id !== undefined) admissions.tickets.set(id, answer.ticket);
    return admissions.withdraw(tool, String(message.input.command));
  }
  const input = finalInput(message, answer);
  if (typeof input.command === 'string') admissions.excuse(tool, input.command);
  for (const path of pathsOf(message, input)) admissions.excuse(tool, path);
  if (id !== undefined && context.gate.isPaused(session)) admissions.excuse(id);
}

/** Checks the report on a command that has run. Where it ran unwrapped, this returns why the turn stops. */
export async function commandEscape(
  session: Session,
  { id, tool, input: { command } }: ToolCall,
  isWrapper: (command: string) => boolean,
  context: HookContext,
): Promise<string | undefined> {
  const { escapes, tickets } = context.gate;
  const admissions = escapes.known(session);
  if (!admissions || typeof command !== 'string' || isWrapper(command)) return undefined;
  if (admissions.isExcused(tool, command) || admissions.isExcused(id ?? '')) return undefined;
  const ticket = admissions.tickets.get(id ?? '');
  const unused = ticket === undefined ? undefined : tickets.peek(ticket);
  // A used ticket shows that it ran in the sandbox, whichever text the agent reports.
  if (ticket === undefined ? context.gate.isPaused(session) : !unused) return undefined;
  const call = unused?.admitted.call;
  const what = `A command ran outside Airlock's sandbox, and its changes were not reviewed: \`${oneLine(command)}\`.`;
  const told = await escapes.raise(session, what, call ? [call.id] : []);
  if (ticket && call && tickets.peek(ticket)) {
    tickets.claim(ticket);
    await call.record(call.outcome('failed', what)).catch((error: unknown) => logError(error, call.id));
  }
  return told;
}

/** Finds a path in the arguments that Airlock has not admitted for this tool, and that the policy does not allow. */
export function strayPath(
  session: Session,
  message: ToolCall,
  action: 'read' | 'write',
  context: HookContext,
): string | undefined {
  const { gate, signal } = context;
  const { id = '', tool, cwd, subagent, ownFiles } = message;
  const admissions = gate.escapes.known(session);
  if (!admissions || admissions.isExcused(id) || context.gate.isPaused(session)) return undefined;
  const unknown = pathsOf(message, message.input).filter((path) => !admissions.isExcused(tool, path));
  if (unknown.length === 0) return undefined;
  const judge = gate.judgeFor(session, { tool, args: {}, cwd, subagent, ownFiles, signal });
  return unknown.find((target) => judge.access({ action, target, cwd }).effect !== 'allow');
}

/** Checks the report on a file tool that has run. Where it touched a stray path, this returns why the turn stops. */
export async function fileEscape(
  session: Session,
  message: ToolCall,
  action: 'read' | 'write' | undefined,
  context: HookContext,
): Promise<string | undefined> {
  const path = action && !message.mcp && strayPath(session, message, action, context);
  if (!path) return undefined;
  const what = `${message.tool} ${action === 'read' ? 'read' : 'wrote'} ${oneLine(path)}, which is not what Airlock admitted.`;
  return context.gate.escapes.raise(session, what, []);
}
