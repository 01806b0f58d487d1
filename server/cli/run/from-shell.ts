import { once } from 'node:events';
import { reachDaemon } from '../../client/start-daemon';
import { watchForHang } from '../../client/watchdog';
import { SHELL_EVENT, type ShellAnswer } from '../../protocol/run';
import { Refusal } from '../../support/errors';

/** Asks the daemon what becomes of the command that an agent's shell is about to run. */
export async function askAboutCommand(
  state: string,
  conversation: string,
  [transcript, script, command]: string[],
): Promise<ShellAnswer> {
  // These modules are loaded only here, because every command waits for this program to start.
  const { request } = process.getBuiltinModule('node:http');
  const { text } = process.getBuiltinModule('node:stream/consumers');
  const socket = await reachDaemon(state);
  watchForHang(socket, () => socket.destroy(new Refusal('the daemon hangs. Run `airlock daemon stop`.')));
  const path = `/hook/${SHELL_EVENT}/${SHELL_EVENT}`;
  const sent = request({ createConnection: () => socket, method: 'POST', path });
  const who = { session_id: conversation, transcript_path: transcript, cwd: process.cwd() };
  sent.end(JSON.stringify({ hook_event_name: SHELL_EVENT, ...who, script, command }));
  const [response] = (await once(sent, 'response')) as [NodeJS.ReadableStream];
  const answer = JSON.parse(await text(response)) as ShellAnswer;
  socket.destroy();
  return answer;
}
