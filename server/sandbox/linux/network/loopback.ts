// A session has a network namespace of its own, with a loopback and no route out, so a command can reach only
// what listens there. A socket stays in the namespace where it was made, whoever holds it. So a small helper
// inside the namespace makes sockets and hands them to the daemon, which then serves the proxy on the
// session's loopback, and connects to the session's servers, as if it were inside.

import { spawn, type ChildProcess } from 'node:child_process';
import type { Server, Socket } from 'node:net';
import { setupEnvironment } from '../../programs';
import helperProgram from './loopback-helper.inline.cjs';
import type { SessionNamespaces } from '../session-namespaces';

interface HelperRequest {
  id: number;
  action: 'listen' | 'connect';
  host: string;
  port: number;
}

interface HelperReply {
  id: number;
  error?: string;
  /** The helper no longer holds the socket, and so cannot take a connection that is meant for the daemon. */
  released?: boolean;
}

interface PendingRequest {
  handle?: unknown;
  resolve(handle: unknown): void;
  reject(error: Error): void;
}

/** Sockets on a session's loopback. The process that makes them starts when the first is asked for. */
export class Loopback {
  private helper: Promise<ChildProcess> | undefined;
  private ended: Promise<unknown> | undefined;
  private readonly requests = new Map<number, PendingRequest>();
  private nextId = 0;

  constructor(private readonly session: SessionNamespaces) {}

  listen(port: number): Promise<Server> {
    return this.request({ action: 'listen', host: '127.0.0.1', port }) as Promise<Server>;
  }

  connect(host: string, port: number): Promise<Socket> {
    return this.request({ action: 'connect', host, port }) as Promise<Socket>;
  }

  async close(): Promise<void> {
    const helper = await this.helper?.catch(() => undefined);
    helper?.kill('SIGKILL');
    await this.ended;
  }

  private async request(message: Omit<HelperRequest, 'id'>): Promise<unknown> {
    const helper = await (this.helper ??= this.start());
    const id = this.nextId++;
    return new Promise((resolve, reject) => {
      this.requests.set(id, { resolve, reject });
      helper.send({ id, ...message }, (error) => error && reject(error));
    });
  }

  private async start(): Promise<ChildProcess> {
    const helper = spawn(
      'nsenter',
      [...(await this.session.joinArguments()), process.execPath, '-e', helperProgram],
      {
        cwd: '/',
        env: { ...setupEnvironment(), ELECTRON_RUN_AS_NODE: '1' },
        stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
        detached: true,
      },
    );
    helper.on('message', ({ id, error, released }: HelperReply, handle) => {
      const request = this.requests.get(id);
      if (!request) return;
      request.handle ??= handle?.on('error', () => {});
      if (error) request.reject(new Error(error));
      else if (released) request.resolve(request.handle);
      if (error || released) this.requests.delete(id);
    });
    this.ended = new Promise((resolve) => helper.on('exit', resolve).on('error', resolve)).then(() => {
      this.helper = undefined;
      for (const request of this.requests.values())
        request.reject(new Error("the session's network has closed"));
      this.requests.clear();
    });
    return helper;
  }
}
