import * as z from 'zod';
import { admitSearch, inSessionTemp, safePathToRead } from '../../gate';
import type { Tools } from '../common/exchange';
import { avoidsHidden } from '../common/name-filter';
import { excluding } from '../common/one-glob-search';
import { denyCall } from '../common/refusals';
import type { ToolAnswer, ToolUse } from '../common/tool-call';
import {
  answerCommand,
  defineTool,
  editFile,
  type FileEdit,
  readAndRemember,
  readFile,
} from '../common/tools';
import { statelessCommand } from '../common/wrappers';
import { replacements, wholeFile } from './edits';
import { openedPath } from './paths';

export const SHELL = 'bash';
const CONTENTS = ['content', 'edits'];
const file = z.object({ path: z.string().min(1) });

/** Whether the tool, given this path, opens just that. It does not where the path has an unusual space. */
function opensAsWritten({ message, call }: ToolUse, path: unknown): boolean {
  return openedPath(message.tool, String(path), message.cwd, call.home) === path;
}

async function unlessMisread(use: ToolUse, answering: Promise<ToolAnswer>): Promise<ToolAnswer> {
  const answer = await answering;
  if ('stop' in answer || opensAsWritten(use, answer.input?.path ?? use.message.input.path)) return answer;
  const why = `pi would open another path than this, which has an unusual space. Use ${SHELL}.`;
  return { stop: (await use.call.deny(why)).reason };
}

function write(use: ToolUse, written: string, edit: FileEdit): Promise<ToolAnswer> {
  const { call, gate } = use;
  const path = inSessionTemp(call, written);
  // pi has all the calls of one message admitted before it runs any, so the file is not yet as this edit will find it.
  if (gate.handed.editOf(call.session, path))
    return denyCall(call, 'an earlier call of this message changes the same file. Send this one again.');
  return editFile(use, 'path', opensAsWritten(use, path) ? edit : { ...edit, exactArguments: () => null });
}

async function grep(folder: string, glob: string | undefined, use: ToolUse): Promise<ToolAnswer> {
  const { call, message } = use;
  const ruling = await admitSearch(call, inSessionTemp(call, folder));
  if (!ruling.allowed) return { stop: ruling.reason };
  const path = safePathToRead(call, ruling.root, ruling.root);
  if (await avoidsHidden(glob, ruling.hidden)) return { input: { path } };
  // The tool takes one glob, which cannot both pick files and leave some out.
  const dropped = glob ? ' It had to drop your `glob` for that: narrow it by `path`.' : '';
  return { input: { path, glob: excluding(ruling.hidden, message.cwd) }, note: `${ruling.note}${dropped}` };
}

const list = defineTool(file, (_input, use) => unlessMisread(use, readFile(use, 'path')));

export const tools: Tools = {
  read: defineTool(file, (_input, use) => unlessMisread(use, readAndRemember(use, 'path'))),
  ls: list,
  find: list,
  grep: defineTool(file.extend({ glob: z.string().optional() }), ({ path, glob }, use) =>
    unlessMisread(use, grep(path, glob, use)),
  ),
  write: defineTool(
    file.extend({ content: z.string() }),
    ({ path, content }, use) => write(use, path, wholeFile(content)),
    CONTENTS,
  ),
  edit: defineTool(
    file.extend({ edits: z.array(z.object({ oldText: z.string(), newText: z.string() })) }),
    ({ path, edits }, use) => write(use, path, replacements(edits)),
    CONTENTS,
  ),
  [SHELL]: defineTool(
    z.object({ command: z.string(), timeout: z.number().optional() }),
    ({ command, timeout = 0 }, use) =>
      // The sandbox enforces the command's own time limit, so that a review afterwards does not count against it.
      answerCommand(
        use,
        command,
        { shell: 'bash', timeout: timeout > 0 ? timeout * 1000 : undefined },
        (ticket) => ({
          command: statelessCommand(use.launcher(), ticket, 'bash'),
          timeout: undefined,
        }),
      ),
  ),
};
