import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

function streamMessage(response, model, block, delta, stopReason) {
  const usage = { input_tokens: 1, output_tokens: 1 };
  const events = [
    {
      type: 'message_start',
      message: {
        id: `msg_${block.id ?? 'end'}`,
        type: 'message',
        role: 'assistant',
        model,
        content: [],
        usage,
      },
    },
    { type: 'content_block_start', index: 0, content_block: block },
    { type: 'content_block_delta', index: 0, delta },
    { type: 'content_block_stop', index: 0 },
    { type: 'message_delta', delta: { stop_reason: stopReason }, usage },
    { type: 'message_stop' },
  ];
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(''));
}

const textOf = (content) =>
  typeof content === 'string'
    ? content
    : content.map((block) => block.text ?? textOf(block.content ?? '')).join('\n');

/**
 * A model on loopback that calls `steps` (`{ tool, input, before? }`) in order, then ends its turn.
 * `told[n]` is everything that the agent sent it in answer to step n.
 */
export async function startScriptedModel(steps) {
  const told = [];
  async function answer(request, response) {
    const { messages, model, tools } = await json(request);
    const made = messages.filter(({ role }) => role === 'assistant').length;
    if (made > 0) {
      const since = messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1);
      told[made - 1] = since.map(({ content }) => textOf(content)).join('\n');
    }
    const step = tools?.length ? steps[made] : undefined;
    if (!step) {
      return streamMessage(
        response,
        model,
        { type: 'text', text: '' },
        { type: 'text_delta', text: 'Done.' },
        'end_turn',
      );
    }
    await step.before?.(told);
    const block = { type: 'tool_use', id: `step_${made}`, name: step.tool, input: {} };
    streamMessage(
      response,
      model,
      block,
      { type: 'input_json_delta', partial_json: JSON.stringify(step.input) },
      'tool_use',
    );
  }
  const server = createServer((request, response) => {
    answer(request, response).catch((error) => response.writeHead(400).end(String(error)));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    told,
    close: () => server.close().closeAllConnections(),
  };
}
