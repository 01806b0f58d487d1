import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { endedAt } from '../scripted-model';

const textOf = (content) =>
  Array.isArray(content) ? content.map((part) => part.text ?? part.type).join('\n') : String(content ?? '');

/** A subagent's parent hears only this. */
const closing = (told) => ['Done.', ...told].join('\n');

/** A step's `input` is text for a free-form tool, such as `apply_patch`, and otherwise an object. */
function itemOf(step, id, told) {
  if (!step || step.end)
    return {
      type: 'message',
      id,
      role: 'assistant',
      content: [{ type: 'output_text', text: step ? `${step.end} [step_0]` : closing(told) }],
    };
  const input = typeof step.input === 'function' ? step.input(told) : step.input;
  const call = { id: `item_${id}`, call_id: id, name: step.tool, namespace: step.namespace };
  return typeof input === 'string'
    ? { ...call, type: 'custom_tool_call', input }
    : { ...call, type: 'function_call', arguments: JSON.stringify(input) };
}

function stream(response, item) {
  const id = `response_${item.id}`;
  const usage = { input_tokens: 1, output_tokens: 1, total_tokens: 2 };
  const events = [
    { type: 'response.created', response: { id } },
    { type: 'response.output_item.done', output_index: 0, item },
    { type: 'response.completed', response: { id, status: 'completed', output: [item], usage } },
  ];
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(''));
}

/**
 * A model on loopback, at `url`/v1/responses, that calls `steps` (`{ tool, input, namespace?, before? }`) in
 * order and then ends its turn. `input` may be a function of `told`, and `told[n]` is everything that the agent
 * sent in answer to step n. A conversation whose task holds a key of `subtasks` follows those steps instead.
 */
export async function startResponsesModel(steps, subtasks = {}) {
  const scripts = Object.entries({ ...subtasks, main: steps }).map(([name, its]) => ({
    name,
    its,
    told: [],
  }));
  const main = scripts.at(-1);
  const requests = [];
  async function answer(request, response) {
    const body = await json(request);
    requests.push(body);
    const items = Array.isArray(body.input) ? body.input : [];
    const isCall = ({ type, role, content }) =>
      type === 'function_call' ||
      type === 'custom_tool_call' ||
      (role === 'assistant' && endedAt(textOf(content)));
    const first = items.findIndex(isCall);
    const task = JSON.stringify(first < 0 ? items : items.slice(0, first));
    const { name, its, told } = scripts.find((one) => one === main || task.includes(one.name));
    const made = items.filter(isCall).length;
    if (made > 0) {
      const since = items.slice(items.findLastIndex(isCall) + 1);
      told[made - 1] = since
        .filter(({ role }) => role !== 'assistant')
        .map(({ output, content }) => textOf(output ?? content))
        .join('\n');
    }
    await its[made]?.before?.(told);
    stream(response, itemOf(its[made], `${name}_${made}`, told));
  }
  const server = createServer((request, response) => {
    answer(request, response).catch((error) => response.writeHead(400).end(String(error)));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    told: main.told,
    toldIn: (subtask) => scripts.find(({ name }) => name === subtask).told,
    requests,
    close: () => server.close().closeAllConnections(),
  };
}
