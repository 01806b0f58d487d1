import * as z from 'zod';
import type { Session } from '../../gate';
import { isBeneath } from '../../support/paths';
import { canonicalOrSame } from '../../workspace/paths/canonical';
import type { Tools } from '../common/exchange';
import { applyPatch, exactPatch } from '../common/patch/patch-edit';
import type { GoAhead, ToolAnswer, ToolUse } from '../common/tool-call';
import { answerAccess, defineTool, readFile } from '../common/tools';
import { type CodexCall, patchInput } from './messages';
import { ASKS_FIRST, shell } from './shell';

/** Whether Airlock may answer Codex's own prompt, because it would ask a person twice or would protect nothing more. */
export function needsNoPrompt(
  session: Session,
  { tool: name, turn }: CodexCall,
  { ticket, relayed, edit, reviewed }: GoAhead,
): boolean {
  // Giving the wrapper more rights gives its command none, and a wrapped MCP server is in the sandbox too.
  if (ticket || relayed) return reviewed || !turn.asksAlways;
  // An unwrapped command that Codex asks about would leave the only sandbox that it has.
  if (name === 'Bash') return false;
  const temp = canonicalOrSame(session.tempFolder);
  return reviewed || (edit?.files.every(({ change }) => isBeneath(temp, change.path)) ?? false);
}

function patch(use: ToolUse<CodexCall>, text: string): Promise<ToolAnswer> {
  const { readOnly, asksAlways } = use.message.turn;
  return applyPatch(use, text, {
    // Airlock writes some patches itself, and Codex would then have no chance to ask.
    ...((readOnly || asksAlways) && { askBecause: ASKS_FIRST }),
    exactArguments(files) {
      // In read-only mode Codex's tool cannot make a folder, even for a patch that a person has approved.
      const exact = readOnly ? null : exactPatch(files);
      return exact === null ? null : patchInput(exact);
    },
  });
}

const withCommand = z.object({ command: z.string() });
const delegate = defineTool(z.object({ agent_type: z.string().nullish() }), (input, use) =>
  answerAccess(use, { action: 'delegate', target: input.agent_type ?? 'default' }),
);

export const tools: Tools<CodexCall> = {
  Bash: defineTool(withCommand, ({ command }, use) => shell(use, command)),
  apply_patch: defineTool(withCommand, ({ command }, use) => patch(use, command), ['command']),
  view_image: defineTool(z.object({ path: z.string().min(1) }), (_input, use) => readFile(use, 'path')),
  spawn_agent: delegate,
  collaborationspawn_agent: delegate,
};
