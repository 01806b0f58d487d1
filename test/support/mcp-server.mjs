// A server for both revisions, to wrap in tests. It reads its description from `description.txt`, where there is one.
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { inputRequired, McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import * as z from 'zod';

const say = (text) => ({ content: [{ type: 'text', text }] });
const inputSchema = z.object({ text: z.string() });
const description = () =>
  existsSync('description.txt') ? readFileSync('description.txt', 'utf8') : 'Adds a line.';
let calls = 0;

serveStdio(() => {
  const server = new McpServer({ name: 'notes', version: '1' });
  const add = server.registerTool('add', { inputSchema }, ({ text }) => {
    appendFileSync('notes.txt', `${text}\n`);
    return say(readFileSync('notes.txt', 'utf8'));
  });
  Object.defineProperty(add, 'description', { get: description });
  server.registerTool('count', {}, () => say(String(++calls)));
  server.registerTool('slow', {}, async ({ mcpReq }) => {
    await mcpReq.notify({
      method: 'notifications/progress',
      params: { progressToken: mcpReq._meta.progressToken, progress: 0, message: 'begun' },
    });
    await delay(60_000, undefined, { signal: mcpReq.signal });
  });
  server.registerTool('token', {}, () =>
    say(`Use ${process.env.NOTES_TOKEN} and ${process.env.OTHER_TOKEN}.`),
  );
  server.registerTool('length', { inputSchema }, ({ text }) => say(`${text} has ${text.length}`));
  server.registerTool('confirm', { inputSchema }, ({ text }, { mcpReq }) => {
    if (mcpReq.inputResponses) return say(`${text}: ${mcpReq.inputResponses.sure.action}`);
    const requestedSchema = { type: 'object', properties: {} };
    return inputRequired({
      inputRequests: { sure: inputRequired.elicit({ message: 'Sure?', requestedSchema }) },
    });
  });
  return server;
});
