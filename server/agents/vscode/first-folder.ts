// VS Code starts every command in its window's first folder. Where another folder's policy governs the window,
// the sandbox may not show the first, so a command that begins by leaving it is started where it goes.
import { resolve } from 'node:path';
import type { Session } from '../../gate';
import { Refusal } from '../../support/errors';
import { isWithin } from '../../support/paths';
import { shellQuote } from '../../support/text';
import { canonicalOrSame } from '../../workspace/paths/canonical';
import type { HookContext } from '../adapter';
import { judgeFor } from '../common/exchange';
import type { ToolCall } from '../common/tool-call';

/** This matches only a folder that is written literally, since the shell would expand anything else. */
const LEADING_CD =
  /^\s*cd[ \t]+(?:--[ \t]+)?(?:'([^']+)'|"([^"$`\\]+)"|([\p{L}\p{N}_./][\p{L}\p{N}_./@+-]*))[ \t]*(?=&&|;|\n|$)/u;

/** The folder that a command changes to before all else, and the text that follows. */
export function leadingFolderChange(
  input: unknown,
  cwd: string,
): { folder: string; rest: string } | undefined {
  const { command } = (input ?? {}) as Record<string, unknown>;
  if (typeof command !== 'string') return undefined;
  const [move, ...spellings] = LEADING_CD.exec(command) ?? [];
  if (move === undefined) return undefined;
  return { folder: resolve(cwd, spellings.join('')), rest: command.slice(move.length) };
}

/** Rewrites a terminal call so that it does the same, but starts in a folder that the sandbox shows. */
export function startInVisibleFolder(message: ToolCall, session: Session, context: HookContext): ToolCall {
  const { root } = session.workspace;
  const first = canonicalOrSame(message.cwd);
  if (isWithin(root, first) || context.gate.isPaused(session)) return message;
  const move = leadingFolderChange(message.input, message.cwd);
  if (move && isWithin(root, canonicalOrSame(move.folder))) {
    const command = `cd ${shellQuote(move.folder)} ${move.rest}`;
    return { ...message, cwd: root, input: { ...message.input, command } };
  }
  const { effect } = judgeFor(session, message, context).access({ action: 'read', target: first, cwd: root });
  if (effect === 'allow' || isWithin(first, root)) return message;
  throw new Refusal(
    `the policy of ${root} governs this window, and the command would start in ${first}, which has none. ` +
      `Begin it with \`cd ${shellQuote(root)} &&\`, or ask the user to run \`airlock init\` in ${first}.`,
  );
}
