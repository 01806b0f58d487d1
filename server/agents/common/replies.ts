// Several agents take replies in the same form, in whole or in part. These functions build that form.
import { finalInput, type ToolAnswer, type ToolCall } from './tool-call';

export function preToolReply(answer: ToolAnswer, call?: ToolCall): object {
  const decision =
    'stop' in answer
      ? { permissionDecision: 'deny', permissionDecisionReason: answer.stop }
      : {
          permissionDecision: answer.abstain ? undefined : 'allow',
          updatedInput: answer.input && call && finalInput(call, answer),
          additionalContext: answer.note,
        };
  return { hookSpecificOutput: { hookEventName: 'PreToolUse', ...decision } };
}

/** Gives the fields that stop the agent's turn. Not every agent accepts them before a tool. */
export function endOfTurn(answer: ToolAnswer): object {
  return 'stop' in answer && answer.endsTurn ? { continue: false, stopReason: answer.stop } : {};
}

export function withContext(hookEventName: string, additionalContext: string | undefined): object | null {
  return additionalContext ? { hookSpecificOutput: { hookEventName, additionalContext } } : null;
}

/** This reply answers the agent's own prompt with a yes. */
export const PERMISSION_GIVEN = {
  hookSpecificOutput: { hookEventName: 'PermissionRequest', decision: { behavior: 'allow' } },
};

/** Gives the reply to a message that could not be answered. It is a denial where the event can stop a call. */
export function failureReply(reason: string, canStop: boolean): object {
  return canStop
    ? preToolReply({ stop: `Airlock denied this call: ${reason}` })
    : { systemMessage: `Airlock: ${reason}` };
}
