import { join } from 'node:path';
import type { Limits } from '../../protocol/sandbox-plan';
import { describeLaterStop, describeStop, LONGEST_TIMER } from '../limits';
import type { Command } from '../sandbox';
import { FailureAdvice } from './failure-advice';
import type { LaunchedCommand } from './launch';
import { watchLimits } from './limit-watch';
import type { View, ViewOptions } from './view/view';

export interface CommandEnding {
  status: number;
  survivors: boolean;
  /** The limit at which the command was stopped, if any. */
  limit: keyof Limits | undefined;
  notes: string[];
  /** Whether its output says that a port was in use. */
  isPortTaken: boolean;
}

export interface Supervised {
  options: ViewOptions;
  command: Command;
  view: View;
  startedAt: number;
  /** Takes a note about something that happened after the command's result. The next command reports it. */
  tellLater(note: string): void;
}

/** Starts a command, holds it and whatever outlives it to its limits, and ends its output when it ends. */
export async function supervise(launched: LaunchedCommand, supervised: Supervised): Promise<CommandEnding> {
  const { options, command, view, startedAt } = supervised;
  const { limits } = command.plan;
  let limit: keyof Limits | undefined;
  let hasEnded = false;
  const stop = (exceeded: keyof Limits): void => {
    limit ??= exceeded;
    launched.kill();
    if (hasEnded) supervised.tellLater(describeLaterStop(exceeded, limits));
  };

  let outputBytesLeft = limits.output;
  const outputs = [launched.stdout, launched.stderr].map((output) => {
    const advice = new FailureAdvice();
    output.allowedBytes = (bytes) => {
      advice.read(bytes);
      const admitted = Math.min(bytes.length, outputBytesLeft);
      outputBytesLeft -= admitted;
      if (admitted < bytes.length) stop('output');
      return admitted;
    };
    return { output, advice };
  });

  const watching = new AbortController();
  const written = ['home', 'shm', 'caches'].map((name) => join(options.folder, name));
  written.push(...(options.layers ? view.staged.map(({ upper }) => upper) : view.writable));
  watchLimits(
    { processes: launched.processes, folders: [view.temporary, ...written], startedAt, limits },
    watching.signal,
  ).then(stop, () => {});
  void launched.gone.then(() => watching.abort());
  const deadline = performance.now() + limits.time;
  let timer: NodeJS.Timeout | undefined;
  const enforceTimeLimit = (): void => {
    const left = deadline + (command.waited?.() ?? 0) - performance.now();
    if (left <= 0) stop('time');
    else timer = setTimeout(enforceTimeLimit, Math.min(Math.max(left, 20), LONGEST_TIMER));
  };
  if (!command.live) enforceTimeLimit();

  launched.start();
  const { status, survivors } = await launched.finished;
  clearTimeout(timer);
  for (const { output } of outputs) output.end();
  hasEnded = true;

  const advice = status === 0 ? [] : outputs.flatMap(({ advice }) => advice.notes(options.layers !== null));
  const notes = limit ? [describeStop(limit, command)] : [...new Set(advice)];
  const isPortTaken = outputs.some((output) => output.advice.mentionsTakenPort);
  return { status, survivors, limit, notes, isPortTaken };
}
