import { readFileSync } from 'node:fs';
import { ifReachable } from '../../files';

export interface ListeningSocket {
  port: number;
  inode: string;
}

/** A row of the kernel's table whose state is 0A, which means listening. */
const LISTENING_ROW = /^ *\d+: \w+:(\w{4}) \w+:\w{4} 0A(?: +\S+){5} +(\d+)/gm;

/** The TCP sockets that listen in the network namespace of a process. */
export function listeningSockets(pid: string): ListeningSocket[] {
  // A machine may have no IPv6, and so no table for it.
  const tables = ['tcp', 'tcp6'].map(
    (name) => ifReachable(() => readFileSync(`/proc/${pid}/net/${name}`, 'latin1')) ?? '',
  );
  return [...tables.join('').matchAll(LISTENING_ROW)].map(([, port = '', inode = '']) => ({
    port: Number.parseInt(port, 16),
    inode,
  }));
}
