import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { json } from 'node:stream/consumers';

/**
 * A model on loopback that calls `steps` (`{ tool, input, before?, steps? }`) in order, then ends its turn.
 * `told[n]` is everything that the agent sent it in answer to step n. A step with `steps` of its own starts
 * a subagent, which takes those and answers with all that it was told. One with `end` ends a turn with that text.
 * An `input` may be a function of `told`.
 *
 * `dialect.read(body)` gives the `id` of the conversation's last call, what was `told` since, and whether
 * the request is `aside` from the task. `dialect.reply(body, { id, tool, input } or { text, inSubagent })`
 * gives the server-sent events. `tls` is a key and a certificate.
 */
export async function startModel(dialect, steps, tls?) {
  const main = { name: 'step', steps, told: [] };
  const scripts = { step: main };
  let newest = main;
  const requests = [];
  async function next(body) {
    const { id, told, aside } = dialect.read(body);
    if (aside) return { text: 'Done.' };
    const [, name = newest.name, last = -1] = /(step(?:_\d+)*)_(\d+)$/.exec(id ?? '') ?? [];
    const script = scripts[name];
    if (id) script.told[last] = told;
    const at = Number(last) + 1;
    const step = script.steps[at];
    if (!step)
      return script === main ? { text: 'Done.' } : { text: script.told.join('\n'), inSubagent: true };
    await step.before?.(script.told);
    const call = `${name}_${at}`;
    if (step.end) return { text: `${step.end} [${call}]` };
    if (step.steps) newest = scripts[call] = { name: call, steps: step.steps, told: [] };
    return {
      id: call,
      tool: step.tool,
      input: typeof step.input === 'function' ? step.input(script.told) : step.input,
    };
  }
  async function answer(request, response) {
    const seen = { url: request.url, headers: request.headers };
    requests.push(seen);
    const body = (seen.body = await json(request));
    const events = dialect.reply(body, await next(body));
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    response.end(
      events
        .map((event) => `${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`)
        .join(''),
    );
  }
  const server = tls ? createTlsServer(tls) : createServer();
  server.on('request', (request, response) => {
    answer(request, response).catch((error) => response.writeHead(400).end(String(error)));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    port: server.address().port,
    told: main.told,
    requests,
    close: () => server.close().closeAllConnections(),
  };
}

/** The id of the step that ended a turn with this text, if one did. */
export const endedAt = (text) => /\[(step[\d_]+)\]\s*$/.exec(text ?? '')?.[1];

const textOf = (content) =>
  typeof content === 'string'
    ? content
    : content.map((block) => block.text ?? textOf(block.content ?? '')).join('\n');

const anthropic = {
  read({ messages, tools }) {
    const last = messages.findLastIndex(({ role }) => role === 'assistant');
    const told = messages.slice(last + 1).map(({ content }) => textOf(content));
    const id = messages[last]?.content.at(-1).id ?? endedAt(textOf(messages[last]?.content ?? ''));
    return { id, told: told.join('\n'), aside: !tools?.length || (last >= 0 && !id) };
  },
  reply({ model }, { id, tool, input, text }) {
    const usage = { input_tokens: 1, output_tokens: 1 };
    const [block, delta] = id
      ? [
          { type: 'tool_use', id, name: tool, input: {} },
          { type: 'input_json_delta', partial_json: JSON.stringify(input) },
        ]
      : [
          { type: 'text', text: '' },
          { type: 'text_delta', text },
        ];
    const message = {
      id: `msg_${id ?? 'end'}`,
      type: 'message',
      role: 'assistant',
      model,
      content: [],
      usage,
    };
    return [
      { type: 'message_start', message },
      { type: 'content_block_start', index: 0, content_block: block },
      { type: 'content_block_delta', index: 0, delta },
      { type: 'content_block_stop', index: 0 },
      { type: 'message_delta', delta: { stop_reason: id ? 'tool_use' : 'end_turn' }, usage },
      { type: 'message_stop' },
    ];
  },
};

/** A scripted model that speaks Anthropic's Messages API. */
export const startScriptedModel = (steps) => startModel(anthropic, steps);
