import { admitCommand } from '../../gate';
import { systemShell } from '../../protocol/run';
import { oneLine, shellQuote } from '../../support/text';
import type { ToolAnswer, ToolUse } from '../common/tool-call';
import { WAITING_MESSAGE } from '../common/setup/hook-entries';
import { answerCommand, type CommandOptions } from '../common/tools';
import { Conversation } from './conversation';
import type { CodexCall } from './messages';
import { OwnCommands } from './own-commands';
import { ownRules } from './settings';
import { wasInterrupted } from './turn';

export const ASKS_FIRST = 'Codex is set to change nothing without asking.';

/** Where Airlock has no sandbox, Codex's own is the better place for a command. Airlock judges its changes afterwards. */
async function inCodexSandbox({ call, message }: ToolUse<CodexCall>, text: string): Promise<ToolAnswer> {
  const admitted = await admitCommand(call.with({ shell: systemShell() }), text);
  if (!admitted.allowed) return { stop: admitted.reason };
  const { note } = admitted;
  await call.session.attachments.of(OwnCommands).watch(admitted, message);
  return note ? { input: { command: admitted.text }, note: `Airlock: ${note}` } : {};
}

const wrapperStart = (launcher: string): string => `exec ${shellQuote(launcher)} run --ticket `;

/** Whether a command is Airlock's wrapper. Nothing after `exec` runs, so only the start of that line matters. */
export function isWrapped(launcher: string, text: string): boolean {
  const start = wrapperStart(launcher);
  const code = text.replace(/^# .*\n/, '');
  return code.startsWith(start) && /^[0-9a-f]+ --pipes ./.test(code.slice(start.length));
}

export async function shell(use: ToolUse<CodexCall>, text: string): Promise<ToolAnswer> {
  const { call, message } = use;
  if (call.level === 'checked') return inCodexSandbox(use, text);
  const agentRules = ownRules(message.sent, call.root, call.home);
  const { pendingNews } = call.session.attachments.of(Conversation);
  const options: CommandOptions = {
    agentRules,
    askAboutChangesBecause: message.turn.readOnly ? ASKS_FIRST : undefined,
    holdsNews: (drop) => pendingNews.set(message.id, drop),
    isInterrupted: (opened) => wasInterrupted(message.sent, opened),
  };
  const answer = await answerCommand(use, text, options, () => ({}));
  if ('stop' in answer) return answer;

  const { ticket = '' } = answer;
  const pipes = await use.offerPipes(call.session, ticket);
  // The comment is for the person. Codex shows this first line in place of the model's command, and none of its output.
  const wrapper = `# ${oneLine(text)}  (${WAITING_MESSAGE})\n${wrapperStart(use.launcher())}${ticket} --pipes ${shellQuote(pipes)}`;
  return { ticket, input: { command: wrapper } };
}
