// Airlock's extension for pi.
import { Calls, tell, textOf } from '../common/plug-in/client.inline.mjs';

const about = (context) => ({ conversation: context.sessionManager.getSessionId(), cwd: context.cwd });

function show(context, text) {
  if (context.hasUI) context.ui.notify(text, 'warning');
  else console.error(text);
}

function endTurn(context, reason) {
  show(context, reason);
  context.abort();
}

function governTools(pi, calls) {
  pi.on('tool_call', async ({ toolCallId, toolName: tool, input }, context) => {
    const { stop, endsTurn } = await calls.admit(
      toolCallId,
      { ...about(context), tool, input },
      context.signal,
    );
    if (endsTurn) endTurn(context, stop);
    return stop === undefined ? undefined : { block: true, reason: stop };
  });

  pi.on('tool_result', async ({ toolCallId, content, isError }, context) => {
    const text = textOf(content);
    // A command that fails has no details, so the path of its saved output is taken from pi's own last words.
    calls.mayRead(/Full output: (.+[\\/]pi-bash-[0-9a-f]+\.log)\](\n\n.*)?$/.exec(text)?.[1]);
    const { result, note, endsTurn } = await calls.report(toolCallId, {
      result: text,
      error: isError ? text : undefined,
    });
    if (endsTurn) endTurn(context, result);
    const shown = result === undefined ? content : [{ type: 'text', text: result }];
    return { content: note ? [...shown, { type: 'text', text: note }] : shown };
  });

  // A call that a later extension has blocked gets no `tool_result`.
  pi.on('tool_execution_end', async ({ toolCallId }) => {
    await calls.report(toolCallId, { error: 'the tool did not run' });
  });
}

/** pi waits for no extension as a turn ends. So the turn's review waits beside it, and an answer comes as a new prompt. */
function governTurns(pi, calls) {
  let introduction;
  let sentBack;
  let waiting = new AbortController();
  /** Resolves once the latest turn has ended, and its review has been answered. */
  let turn;
  let settle = () => {};
  function begin() {
    waiting.abort();
    settle();
    turn = new Promise((resolve) => (settle = resolve));
  }

  pi.on('input', async ({ text, source }, context) => {
    if (source === 'extension' && text === sentBack) return;
    waiting.abort();
    const reply = await tell('prompt', { ...about(context), text });
    introduction = reply.introduction;
    if (reply.note) return { action: 'transform', text: `${text}\n\n${reply.note}` };
  });

  pi.on('before_agent_start', ({ systemPrompt, systemPromptOptions }) => {
    begin();
    for (const { filePath, baseDir } of systemPromptOptions.skills ?? [])
      calls.mayRead(filePath.endsWith('SKILL.md') ? baseDir : filePath);
    return introduction ? { systemPrompt: `${systemPrompt}\n\n${introduction}` } : undefined;
  });
  // A retry has only this event.
  pi.on('agent_start', begin);

  async function awaitReview(closing, context) {
    const { signal } = (waiting = new AbortController());
    const { goOn, systemMessage } = await tell('turn-end', { ...about(context), text: closing }, signal);
    if (signal.aborted) return;
    if (systemMessage) show(context, systemMessage);
    if (!goOn) return;
    begin();
    pi.sendUserMessage((sentBack = goOn), { deliverAs: 'followUp' });
  }

  pi.on('agent_end', ({ messages }, context) => {
    const last = messages.findLast(({ role }) => role === 'assistant');
    if (!last || ['aborted', 'error'].includes(last.stopReason)) settle();
    else void awaitReview(textOf(last.content), context).finally(settle);
  });

  pi.on('session_shutdown', async ({ reason }, context) => {
    // Without a terminal, pi exits as soon as its turn ends, and this is the only place to hold it.
    if (reason === 'quit' && !context.hasUI && context.isIdle())
      for (let awaited; awaited !== turn;) await (awaited = turn);
    waiting.abort();
    if (reason !== 'reload') await tell('end', about(context));
  });
}

export default function airlock(pi) {
  const calls = new Calls();
  governTools(pi, calls);
  governTurns(pi, calls);
}
