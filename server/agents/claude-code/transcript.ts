import { closeSync, constants, fstatSync, openSync, readdirSync, readSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { TICKET_VALID_MS } from '../../gate';
import { unlessMissing } from '../../support/errors';
import { SHELL_TOOLS } from './messages';

const TAIL_BYTES = 2 ** 20;
/** What Claude Code gives a call as its result when the user presses Esc. */
const INTERRUPTION = /\[Request interrupted by user|The user doesn't want to proceed/;

const block = z.object({
  id: z.string().optional(),
  name: z.string().default(''),
  tool_use_id: z.string().optional(),
  content: z.unknown().optional(),
});
const entry = z.object({ message: z.object({ content: z.array(block) }) });

export interface LatestCalls {
  /** The ids of the calls that have a result. */
  ended: string[];
  /** The ids of those that the user interrupted. */
  interrupted: string[];
  /** The ids of this turn's commands that have no result yet. */
  running: string[];
}

/** Reads the end of a transcript. Gives undefined where it does not exist, or was last written before `since`. */
export function latestCalls(transcript: string, since = 0): LatestCalls | undefined {
  const file = unlessMissing(() => openSync(transcript, constants.O_RDONLY | constants.O_NONBLOCK));
  if (file === undefined) return undefined;
  try {
    const { size, mtimeMs } = fstatSync(file);
    if (mtimeMs < since) return undefined;
    const tail = Buffer.alloc(Math.min(size, TAIL_BYTES));
    readSync(file, tail, 0, tail.length, size - tail.length);
    const lines = tail
      .toString()
      .split('\n')
      .slice(size > tail.length ? 1 : 0, -1);
    const blocksOf = (some: string[], mark: string): z.output<typeof block>[] =>
      some
        .filter((line) => line.includes(mark))
        .flatMap((line) => entry.safeParse(JSON.parse(line)).data?.message.content ?? []);
    const results = blocksOf(lines, '"tool_result"');
    const ended = results.flatMap(({ tool_use_id }) => tool_use_id ?? []);
    const interrupted = results
      .filter(({ content }) => typeof content === 'string' && INTERRUPTION.test(content))
      .flatMap(({ tool_use_id }) => tool_use_id ?? []);
    const prompt = lines.findLastIndex(
      (line) => line.includes('"role":"user"') && !line.includes('"tool_result"'),
    );
    const running = blocksOf(lines.slice(prompt + 1), '"tool_use"').flatMap(({ id, name }) =>
      id !== undefined && SHELL_TOOLS.includes(name) && !ended.includes(id) ? [id] : [],
    );
    return { ended, interrupted, running };
  } finally {
    closeSync(file);
  }
}

/** Each subagent has a transcript of its own, in a folder named after its conversation's. */
export function latestCallsOfSubagents(transcript: string): LatestCalls {
  const folder = join(transcript.replace(/\.jsonl$/, ''), 'subagents');
  const all = (unlessMissing(() => readdirSync(folder)) ?? [])
    .filter((name) => name.endsWith('.jsonl'))
    .flatMap((name) => latestCalls(join(folder, name), Date.now() - TICKET_VALID_MS) ?? []);
  return {
    ended: all.flatMap(({ ended }) => ended),
    interrupted: all.flatMap(({ interrupted }) => interrupted),
    running: all.flatMap(({ running }) => running),
  };
}

export function wasInterrupted(transcript: string, call: string): boolean {
  return [latestCalls(transcript), latestCallsOfSubagents(transcript)].some((calls) =>
    calls?.interrupted.includes(call),
  );
}
