import * as z from 'zod';
import { isBeneath } from '../../workspace/apply-plan';
import { canonicalOrSame } from '../../workspace/canonical';
import type { Tools } from '../common/exchange';
import { finalInput, type GoAhead, type Tool, type ToolAnswer, type Use } from '../common/tool-call';
import { access, plainTool, readFile, tool } from '../common/tools';
import { applyPatch } from '../patch/patch-edit';
import { conversationOf } from './conversation';
import { type CodexCall, patchInput } from './messages';
import { ASKS_FIRST } from './read-only';
import { shell } from './shell';

/** Whether Codex's own prompt, if it came, would protect nothing that Airlock has not decided on. */
function needsNoPrompt({ call, message: { turn } }: Use<CodexCall>, { ticket, edit }: GoAhead): boolean {
  // More rights for a wrapper give its command none.
  if (ticket) return !turn.asksAlways;
  const temp = canonicalOrSame(call.session.tempFolder);
  return edit?.files.every(({ change }) => isBeneath(temp, change.path)) ?? false;
}

/** So that a person answers once, notes the calls for which Codex need not ask as well. */
function answeringOnce(inner: Tool<CodexCall>): Tool<CodexCall> {
  return {
    ...inner,
    async use(use) {
      const { call, message } = use;
      let reviewed = false;
      call.request.waiting = () => (reviewed = true);
      const answer = await inner.use(use);
      // An unwrapped command that Codex asks about would leave the only sandbox that it has.
      if ('stop' in answer || (message.tool === 'Bash' && !answer.ticket)) return answer;
      if (reviewed || needsNoPrompt(use, answer))
        conversationOf(call.session).answerFor(message, finalInput(message, answer));
      return answer;
    },
  };
}

function patch(use: Use<CodexCall>, text: string): Promise<ToolAnswer> {
  const { readOnly, asksAlways } = use.message.turn;
  return applyPatch(use, text, patchInput, {
    // Airlock writes some patches itself, and Codex would then have no chance to ask.
    ...((readOnly || asksAlways) && { askBecause: ASKS_FIRST }),
    // There, its tool cannot make a folder even for a patch that a person has approved.
    ...(readOnly && { pin: () => null }),
  });
}

const withCommand = z.object({ command: z.string() });
const delegate = tool(z.object({ agent_type: z.string().nullish() }), (input, use) =>
  access(use, { action: 'delegate', target: input.agent_type ?? 'default' }),
);

const OWN_TOOLS: Tools<CodexCall> = {
  Bash: answeringOnce(tool(withCommand, ({ command }, use) => shell(use, command))),
  apply_patch: answeringOnce(tool(withCommand, ({ command }, use) => patch(use, command), ['command'])),
  view_image: tool(z.object({ path: z.string().min(1) }), (_input, use) => readFile(use, 'path')),
  spawn_agent: delegate,
  collaborationspawn_agent: delegate,
};

/** The tools for one message, and that message as they must get it. An MCP tool is among them, for its prompt. */
export function toolsFor(message: CodexCall): [Tools<CodexCall>, CodexCall] {
  if (!message.mcp) return [OWN_TOOLS, message];
  const mcp = answeringOnce({ use: (use) => plainTool({ ...use, message }) });
  return [{ [message.tool]: mcp }, { ...message, mcp: undefined }];
}
