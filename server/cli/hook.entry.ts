import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import type { Socket } from 'node:net';
import { text } from 'node:stream/consumers';
import { dialDaemon, reachDaemon } from '../client/start-daemon';
import { watchForHang } from '../client/watchdog';
import { CONFIRMED_STATUS, SESSION_VARIABLE } from '../protocol/transport/endpoint';
import { restoreProgram } from '../setup/launchers/program-copy';
import { describeError, Refusal } from '../support/errors';
import { findFolders, type Folders } from '../support/folders';
import { EXIT, pointToHelp, say } from './output';

/** Agents take status 1, and most other failures, for a yes. */
function deny(error: unknown): never {
  say(`Airlock denied this call: ${describeError(error)}`);
  pointToHelp(describeError(error));
  process.exit(EXIT.usage);
}

/**
 * A daemon repairs the installed copy of Airlock, but cannot start from a damaged one, so the repair comes first
 * here.
 */
function startDaemon(folders: Folders): Promise<Socket> {
  restoreProgram(folders);
  return reachDaemon(folders.state);
}

/** PowerShell may pass a program's output on in the console's code page, which only ASCII is sure to survive. */
function inAscii(json: string): string {
  return json.replace(/[\u0080-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

async function exchange([agent, event = '', flag]: string[]): Promise<void> {
  if (!agent) throw new Refusal('usage: airlock hook AGENT [EVENT]');
  const folders = findFolders();
  const socket = (await dialDaemon(folders.state)) ?? (await startDaemon(folders));
  watchForHang(socket, () => deny('its daemon hangs. Run `airlock daemon stop`.'));
  const path = `/hook/${encodeURIComponent(agent)}/${encodeURIComponent(event)}`;
  const sessionToken = encodeURIComponent(process.env[SESSION_VARIABLE]?.trim() ?? '');
  const product = process.env.AI_AGENT?.replace(/\W/g, '_').slice(0, 100) ?? '';
  const headers = {
    'airlock-process': process.pid,
    'airlock-ticket': sessionToken,
    'airlock-product': product,
  };
  const sent = request({ createConnection: () => socket, method: 'POST', path, headers });
  const stopped = (): never =>
    deny('its daemon stopped before it answered. Try again, or run `airlock doctor`.');
  process.stdin.pipe(sent.on('error', stopped));
  const [response] = (await once(sent, 'response')) as [IncomingMessage];
  const reply = (await text(response).catch(stopped)).trimStart();
  if (response.statusCode !== 200) throw new Refusal(reply);
  process.stdout.write(process.platform === 'win32' ? inAscii(reply) : reply, () =>
    process.exit(flag === '--confirm' ? CONFIRMED_STATUS : 0),
  );
}

process.on('uncaughtException', deny);
exchange(process.argv.slice(3)).catch(deny);
