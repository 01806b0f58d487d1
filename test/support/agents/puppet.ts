import { readFileSync } from 'node:fs';
import type { Socket } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Hands } from './conversation';

const PROGRAM = readFileSync(join(import.meta.dirname, 'puppet.cjs'), 'utf8');

/** The words that start a puppet, which then connects to this port on loopback. */
export const puppetWords = (node: string, port: number): string[] => [node, '-e', PROGRAM, String(port)];

/** Works through the puppet at the other end of a connection. */
export function handsOf(socket: Socket): Hands {
  const waiting = new Map();
  const gone = new Promise((resolve) => socket.on('error', () => {}).on('close', resolve)).then(() => ({
    status: 137,
    stdout: '',
    stderr: 'The agent has ended.',
  }));
  createInterface(socket)
    .on('error', () => {})
    .on('line', (line) => {
      const { id, ...result } = JSON.parse(line);
      waiting.get(id)(result);
    });
  const run: Hands['run'] = (program, args, options = {}) => {
    const id = waiting.size;
    const answered = new Promise((resolve) => waiting.set(id, resolve));
    socket.write(`${JSON.stringify({ id, program, args, ...options })}\n`);
    return Promise.race([answered, gone]);
  };
  return {
    run,
    readAll: async (path) => (await run('sh', ['-c', 'cat "$0"/* || cat "$0"', path])).stdout,
  };
}
