import { endedAt, startModel } from '../scripted-model';

const textOf = (content) => (Array.isArray(content) ? content.map(({ text }) => text).join('\n') : content);

const idOf = (message) =>
  message?.tool_calls?.[0].id ??
  (message?.role === 'assistant' ? endedAt(textOf(message.content)) : undefined);

export const chatCompletions = {
  read({ messages, tools }) {
    // Copilot makes up a call of its own to tell the model that a background command has ended.
    const last = messages.findLastIndex((message) => idOf(message)?.startsWith('step'));
    const told = messages.slice(last + 1).map(({ content }) => textOf(content));
    const id = idOf(messages[last]);
    return { id, told: told.join('\n'), aside: !tools?.length };
  },
  reply({ model }, { id, tool, input, text }) {
    const chunk = (delta, finish_reason?) => ({
      id: 'completion',
      object: 'chat.completion.chunk',
      model,
      choices: [{ index: 0, delta, finish_reason }],
    });
    // A list of inputs is several calls in one message.
    const calls = [input].flat().map((one, index) => ({
      index,
      id: index === 0 ? id : `also_${index}_${id}`,
      type: 'function',
      function: { name: tool, arguments: JSON.stringify(one) },
    }));
    const usage = { prompt_tokens: 1, completion_tokens: 1, total_tokens: 2 };
    return [
      chunk({ role: 'assistant', ...(id ? { tool_calls: calls } : { content: text }) }),
      { ...chunk({}, id ? 'tool_calls' : 'stop'), usage },
    ];
  },
};

/** A scripted model that speaks OpenAI's Chat Completions API. */
export const startChatModel = (steps) => startModel(chatCompletions, steps);
