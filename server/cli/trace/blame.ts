import { realpathSync } from 'node:fs';
import { dirname } from 'node:path';
import { type Command, InvalidArgumentError } from 'commander';
import {
  describeApproval,
  MAY_BE_YOUR_LINE,
  NO_TRACE,
  promptInOneLine,
} from '../../protocol/words/cause-words';
import type { Cause } from '../../protocol/changes';
import { causeOfLine, type LineCause } from '../../protocol/line-cause';
import { Refusal, unlessMissing } from '../../support/errors';
import { oneLine } from '../../support/text';
import { dateAndTime } from '../../trace-view/formats';
import { linesOf } from '../../workspace/blame/stored-lines';
import { textOf } from '../../workspace/files/entries';
import { entryOnDisk } from '../../workspace/files/on-disk';
import { withDaemon } from '../connect';
import { print, printJson, say } from '../output';
import { labelOf } from '../../protocol/words/targets';

type Range = [first: number, last: number];

const NOT_TRACED = { prompt: null, promptText: null, approver: null };

function parseRange(input: string): Range {
  const [, first, last = first] = /^(\d+)(?: *[,-] *(\d+))?$/.exec(input.trim()) ?? [];
  if (!(Number(first) >= 1 && Number(last) >= Number(first)))
    throw new InvalidArgumentError('Give a line such as 12, or a range such as 12,20.');
  return [Number(first), Number(last)];
}

function readText(file: string): { path: string; text: string } {
  const path = unlessMissing(() => realpathSync(file));
  if (!path) throw new Refusal(`there is no file ${file}`);
  const entry = entryOnDisk(path);
  if (entry?.type !== 'file' || entry.size < 0) throw new Refusal(`${file} is not a file`);
  const text = textOf(entry);
  if (text === null)
    throw new Refusal(`${file} is not UTF-8 text of at most 1 MiB, so its lines are not followed`);
  return { path, text };
}

function describe({ call, agent, time, mayBeYours, cause }: LineCause): string {
  const details = cause
    ? [
        labelOf('.', cause, 200),
        cause.promptText === null
          ? 'No prompt was recorded.'
          : `${cause.prompt}: ${promptInOneLine(cause.promptText, 300)}`,
        oneLine(describeApproval(cause), 500),
      ]
    : [NO_TRACE];
  const lines = [...details, ...(mayBeYours ? [MAY_BE_YOUR_LINE] : [])].map((line) => `  ${line}`);
  return [`${call}  ${oneLine(agent)}  ${dateAndTime(time)}`, ...lines].join('\n');
}

async function blame(file: string, _: unknown, command: Command): Promise<void> {
  const { json, lines: range } = command.optsWithGlobals<{ json?: boolean; lines?: Range }>();
  const { path, text } = readText(file);
  const lines = linesOf(text);
  const [first, last] = range ?? [1, lines.length];
  if (range && first > lines.length) throw new Refusal(`${file} has no line ${first}`);
  const folder = dirname(path);
  const byLine = new Map<number, LineCause>();
  await withDaemon(async (client) => {
    const causes = new Map<string, Cause | null>();
    for (const mark of await client.request('changes/marks', { folder, path, text })) {
      const key = `${mark.call} ${mark.path}`;
      for (let line = Math.max(mark.start + 1, first); line <= Math.min(mark.end, last); line++) {
        if (!causes.has(key)) causes.set(key, await client.request('changes/cause', { folder, ...mark }));
        byLine.set(line, causeOfLine(mark, causes.get(key) ?? null, lines[line - 1] ?? ''));
      }
    }
  });
  const byCall = new Map([...byLine.values()].map((one) => [`${one.call} ${one.path}`, one]));

  const shown = lines
    .slice(first - 1, last)
    .map((content, index) => ({ line: first + index, text: content }));
  if (json) {
    for (const one of shown) {
      const { cause, ...mark } = byLine.get(one.line) ?? { call: null, cause: null };
      printJson({ ...one, ...mark, ...(cause ?? NOT_TRACED) });
    }
    return;
  }
  const width = [...byCall.values()].reduce((widest, { call }) => Math.max(widest, call.length), 0);
  const digits = String(shown.at(-1)?.line).length;
  for (const one of shown)
    print(
      `${(byLine.get(one.line)?.call ?? '').padEnd(width)}  ${String(one.line).padStart(digits)}  ${one.text}`,
    );
  for (const written of byCall.values()) print(`\n${describe(written)}`);
  if (byCall.size === 0) say('No agent is known to have written any of these lines.');
}

export function addTraceBlameCommand(trace: Command): void {
  trace
    .command('blame')
    .description('for each line of a file that an agent wrote, show the call, its prompt and who approved it')
    .argument('<file>')
    .option('-L, --lines <range>', 'only this line, or these, as in 12,20', parseRange)
    .option('--json', 'print one JSON object per line of the file')
    .action(blame);
}
