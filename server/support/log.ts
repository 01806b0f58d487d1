// The daemon's log is its standard error, which whoever starts it sends to `run/daemon.log`.
// An entry opens with the time and the level, then the id of the call that it is about, if there is one.
import { inspect } from 'node:util';
import { readableStack } from './readable-stack';
import { visible } from './text';

type Level = 'info' | 'warning' | 'error';

/** Further lines are indented, so that text from an agent cannot pass for an entry of its own. */
export function formatLogEntry(time: Date, level: Level, what: unknown, callId?: string): string {
  const text = typeof what === 'string' ? what : readableStack(inspect(what), __dirname);
  const entry = [time.toISOString(), level, ...(callId ? [`[${callId}]`] : []), text].join(' ');
  return visible(entry).replaceAll('\n', '\n  ');
}

function write(level: Level, what: unknown, callId?: string): void {
  console.error(formatLogEntry(new Date(), level, what, callId));
}

export function logInfo(message: string): void {
  write('info', message);
}

export function logWarning(message: string): void {
  write('warning', message);
}

export function logError(error: unknown, callId?: string): void {
  write('error', error, callId);
}
