import type { AgentRule, Call } from '../../gate';
import { systemShell } from '../../protocol/run';
import { oneLine } from '../../support/text';
import { denyCall } from '../common/refusals';
import type { ToolAnswer, ToolUse } from '../common/tool-call';
import { answerCommand } from '../common/tools';
import type { GeminiCall } from './messages';
import { overridingHook } from './other-hooks';
import {
  coversEveryCommand,
  decidingRule,
  geminiFolder,
  type GeminiRule,
  GeminiSettings,
  SHELL_TOOL,
  wrapperPrefix,
} from './settings';

/** Gemini CLI ends a command that prints nothing for this long, unless its settings say otherwise. */
const SILENCE_LIMIT_SECONDS = 300;

/**
 * Finds the user's own rules against this command. Gemini CLI sees only the wrapper, so Airlock applies them
 * instead.
 */
function ownRules(rules: GeminiRule[], call: Call, text: string): AgentRule[] {
  if (rules.length === 0) return [];
  const { parts } = call.judge().command(text, call.request.cwd);
  const commands = parts.filter(({ action }) => action === 'run').map(({ target }) => target.trim());
  return [text.trim(), ...commands].flatMap((one, at) => {
    const rule = decidingRule(rules, SHELL_TOOL, one);
    if (!rule || rule.decision === 'allow') return [];
    // Gemini CLI itself applies a rule that asks about every command. A rule that denies all but some commands applies
    // to each part, and not to the whole line.
    if (coversEveryCommand(rule) && (rule.decision === 'ask_user' || (at === 0 && commands.length > 0)))
      return [];
    const pattern = rule.commandPrefix?.join(', ') ?? rule.commandRegex ?? rule.argsPattern ?? '*';
    const effect = rule.decision === 'deny' ? 'deny' : 'ask';
    return [
      { effect, name: `${SHELL_TOOL}(${pattern})`, source: rule.source, action: 'run', patterns: ['*'] },
    ];
  });
}

export function shell(
  input: { command: string; is_background: boolean },
  use: ToolUse<GeminiCall>,
): Promise<ToolAnswer> {
  const { call, message } = use;
  const other = overridingHook(message, use);
  if (other)
    return denyCall(
      call,
      `a hook in ${other.source} could make it run outside the sandbox. Ask the user to run \`airlock init --agent gemini\` and start Gemini CLI again.`,
    );
  const folder = message.configuration ?? geminiFolder(call.home);
  const settings = new GeminiSettings(folder, message.sent.cwd);
  const agentRules = ownRules(settings.rules, call.with({ shell: systemShell() }), input.command);
  const seconds = settings.all(({ tools }) => tools?.shell?.inactivityTimeout).at(-1)?.value ?? 0;
  const patience = 1000 * (seconds > 0 ? seconds : SILENCE_LIMIT_SECONDS);

  return answerCommand(
    use,
    input.command,
    { agentRules, background: input.is_background, patience },
    (ticket) => ({
      // With a substitution or a redirection, Gemini CLI would ask even where a rule of its own allows it.
      command: `${wrapperPrefix(use.launcher())} ${ticket}`,
      // Gemini CLI's prompt shows this beside the wrapper.
      description: oneLine(input.command, 1000),
    }),
  );
}
