import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { isImpossiblePath } from '../../gate';
import type { PlugInCall } from '../common/plug-in/messages';
import { forEachTarget } from '../common/several-targets';
import type { ToolAnswer, ToolUse } from '../common/tool-call';
import { answerAccess } from '../common/tools';
import { factsOf } from './messages';

/** A mention runs up to a space, a comma or a backtick, and a dot that ends a sentence is no part of it. */
const MENTION = /(?<![\w`])@([^\s`,]+)/g;

/** OpenCode gives a subagent each file that its prompt names after an `@`, and shows those reads to no plug-in. */
function mentionedFiles(prompt: string, { call, message }: ToolUse<PlugInCall>): string[] {
  const { worktree } = factsOf(message);
  const paths = [...prompt.matchAll(MENTION)]
    .map(([, word = '']) => word.replace(/(?<=.)\.(\..*)?$/, ''))
    .filter((word) => !isImpossiblePath(word))
    .map((word) =>
      resolve(
        worktree,
        word.replace(/^~(?=\/)/, () => call.home),
      ),
    );
  return [...new Set(paths)].filter((path) => existsSync(path) || call.files.typeOf(path));
}

export async function task(use: ToolUse<PlugInCall>, prompt: string, kind: string): Promise<ToolAnswer> {
  const files = mentionedFiles(prompt, use);
  const refused = await forEachTarget(use, files, (one, target) =>
    answerAccess(one, { action: 'read', target }),
  );
  const call = files.length > 0 ? use.call.another() : use.call;
  return refused ?? answerAccess({ ...use, call }, { action: 'delegate', target: kind });
}
