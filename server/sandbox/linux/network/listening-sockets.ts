import { readFileSync } from 'node:fs';
import { ifReachable } from '../../files';
import type { ConnectionsTried } from '../../sandbox';

export interface ListeningSocket {
  port: number;
  inode: string;
}

/** A row of the kernel's table whose state is 0A, which means listening. */
const LISTENING_ROW = /^ *\d+: \w+:(\w{4}) \w+:\w{4} 0A(?: +\S+){5} +(\d+)/gm;

/** A machine may have no IPv6, and so no table for it. */
const readTables = (pid: string, ...names: string[]): string =>
  names.map((name) => ifReachable(() => readFileSync(`/proc/${pid}/net/${name}`, 'latin1')) ?? '').join('');

/** What the kernel knows of the connections in the network namespace of a process. */
export function connectionsTried(pid: string): ConnectionsTried {
  const [names = [], values = []] =
    readTables(pid, 'snmp')
      .match(/^Tcp:.*/gm)
      ?.map((row) => row.split(' ')) ?? [];
  return {
    failed: Number(values[names.indexOf('AttemptFails')] ?? 0),
    // For these tables the kernel goes through the whole machine's connections, which is too slow for every command.
    portsInUse() {
      const ports = readTables(pid, 'tcp', 'tcp6').matchAll(/\w{8}:(\w{4}) /g);
      return new Set([...ports].map(([, port = '']) => Number.parseInt(port, 16)));
    },
  };
}

/** The TCP sockets that listen in the network namespace of a process. */
export function listeningSockets(pid: string): ListeningSocket[] {
  return [...readTables(pid, 'tcp', 'tcp6').matchAll(LISTENING_ROW)].map(([, port = '', inode = '']) => ({
    port: Number.parseInt(port, 16),
    inode,
  }));
}
