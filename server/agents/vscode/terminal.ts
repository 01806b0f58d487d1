import * as z from 'zod';
import { oneLine } from '../../support/text';
import { answerCommand, defineTool } from '../common/tools';
import { isStatelessCommand, statelessCommand } from '../common/wrappers';

export const TERMINAL = 'run_in_terminal';

const COMMENT = /(?<= --ticket [0-9a-f]+) # [^\r\n]*$/;
const SHOWN_LENGTH = 300;
const CAPTION = /^: (?:"[^"$`\\!\n]*"|(?:'[^'\\\n]*'|\\['\\])+); /;

/**
 * The chat shows a call as it was rewritten, so the line starts with the model's command, as an argument of the
 * command that does nothing. A comment would not do, since zsh has none at its prompt. Backslashes stay outside the
 * quotes, because fish and the POSIX shells differ on what they mean inside.
 */
export function caption(command: string): string {
  const line = oneLine(command, SHOWN_LENGTH);
  if (line.includes("'") && !/["$`\\!]/.test(line)) return `: "${line}"; `;
  return `: '${line.replace(/['\\]/g, "'\\$&'")}'; `;
}

/**
 * On Windows the terminal is PowerShell, and the command follows as a comment. Any other shell there stops at the
 * wrapper's first character, and so runs none of the line.
 */
function terminalLine(command: string, wrapper: string): string {
  return process.platform === 'win32'
    ? `${wrapper} # ${oneLine(command, SHOWN_LENGTH)}`
    : caption(command) + wrapper;
}

/** Whether the terminal was given nothing but Airlock's wrapper. */
export function isTerminalLine(launcher: string, text: string): boolean {
  return isStatelessCommand(launcher, text.replace(process.platform === 'win32' ? COMMENT : CAPTION, ''));
}

// A rewrite that fails the tool's schema is dropped, and the original runs. So no field is missing or ill-typed.
export const terminalTool = defineTool(
  z.object({
    command: z.string(),
    explanation: z.string().default(''),
    goal: z.string().default(''),
    isBackground: z.boolean().optional(),
    mode: z.enum(['sync', 'async']).optional(),
    timeout: z.number().default(0),
  }),
  ({ command: text, explanation, goal, timeout, isBackground, mode }, use) => {
    const background = isBackground ?? mode === 'async';
    // VS Code's clock would count a review, and send the model on before it can be told the answer.
    const limit = background || timeout <= 0 ? undefined : timeout;
    return answerCommand(use, text, { background, timeout: limit }, (ticket) => ({
      command: terminalLine(text, statelessCommand(use.launcher(), ticket)),
      explanation,
      goal,
      timeout: background ? timeout : 0,
      isBackground: background,
      mode: background ? 'async' : 'sync',
    }));
  },
);
