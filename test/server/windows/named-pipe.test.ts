// The pipe's greeting is the same over a Unix socket, which stands in for it here.
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { runFolder } from '../../../server/protocol/transport/endpoint';
import { dialPipe, pipeRecordPath, servePipe } from '../../../server/protocol/transport/named-pipe';
import { useWorld } from '../../support/world';

async function usePipe() {
  const { base, airlockHome: state } = useWorld();
  mkdirSync(runFolder(state));
  const accepted = [];
  const server = servePipe(state, (socket) => accepted.push(socket.pipe(socket)), join(base, 'p'));
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const record = readFileSync(pipeRecordPath(state), 'utf8').split('\n');
  return { state, server, accepted, record, address: record[0] };
}

/** Takes the name of the pipe once its server has gone, and answers with a guess. Gives all that it was sent. */
async function takeOver({ server, address }) {
  await once(server.close(), 'close');
  const heard = [];
  const other = createServer((socket) => {
    heard.push(text(socket));
    socket.write('0'.repeat(64));
  }).listen(address);
  onTestFinished(() => void other.close());
  await once(other, 'listening');
  return heard;
}

test('a client that can read the record is served, and nothing of the greeting reaches either side', async () => {
  const { state } = await usePipe();
  expect(await text((await dialPipe(state)).end('hello'))).toBe('hello');
});

test.each(['0'.repeat(64), 'short'])('a client that says %s is not served', async (guess) => {
  const { address, accepted } = await usePipe();
  expect(await text(connect(address).end(guess))).toBe('');
  expect(accepted).toEqual([]);
});

test('another server under the name is not taken for the daemon, and gets only a spent password', async () => {
  const pipe = await usePipe();
  const heard = await takeOver(pipe);
  expect(await dialPipe(pipe.state)).toBeNull();
  expect(await Promise.all(heard)).toEqual([pipe.record[1]]);
});

test('the pipe of a daemon that has gone is not dialled', async () => {
  const pipe = await usePipe();
  const heard = await takeOver(pipe);
  writeFileSync(pipeRecordPath(pipe.state), pipe.record.with(3, String(2 ** 30)).join('\n'));
  expect(await dialPipe(pipe.state)).toBeNull();
  expect(heard).toEqual([]);
});
