// Does what a hook and `airlock run` do once they have started, for rows that are about the daemon alone.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { dialDaemon } from '../../server/client/start-daemon';
import { CHANNEL, frameReader, RUN_PROTOCOL, writeMessage } from '../../server/protocol/run';
import { credentialPath } from '../../server/protocol/transport/endpoint';

/** Sends one of Claude Code's hook messages, and gives the text of the reply. */
export async function hookInDaemon({ airlockHome }, message) {
  const dialled = await dialDaemon(airlockHome);
  const path = `/hook/claude-code/${message.hook_event_name}`;
  const sent = request({ createConnection: () => dialled, path, method: 'POST' }).end(
    JSON.stringify(message),
  );
  const [response] = await once(sent, 'response');
  return text(response);
}

/** Has a command decided, run, landed and traced. `what` is a session and `argv`, or a hook's ticket. */
export async function runInDaemon({ airlockHome, workspace, env }, what) {
  const dialled = await dialDaemon(airlockHome);
  const headers = { connection: 'Upgrade', upgrade: RUN_PROTOCOL };
  const [, socket] = await once(request({ createConnection: () => dialled, headers }).end(), 'upgrade');
  const asked = {
    credential: readFileSync(credentialPath(airlockHome), 'utf8'),
    argv: [],
    cwd: workspace,
    env,
    umask: process.umask(),
    terminal: null,
    attended: false,
    ...what,
  };
  writeMessage(socket, { type: 'start', request: asked });
  return new Promise((resolve) => {
    const receive = (channel, data) => {
      const { type, result } = channel === CHANNEL.message ? JSON.parse(data) : {};
      if (type === 'result') resolve(result);
    };
    socket.on('data', frameReader(receive));
  });
}
