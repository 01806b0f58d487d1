import { spawn, type ChildProcess } from 'node:child_process';
import type { Server, Socket } from 'node:net';
import { setupEnvironment } from '../programs';
import { hasDoorman, listenLazily } from './doorman';
import type { Session } from './session';

/** A socket stays in the network where it was made, so this makes them and hands them over. */
const HELPER = `
const net = require('node:net');
process.on('disconnect', () => process.exit());
process.on('message', ({ id, listen, connect }) => {
  const handle = listen ? net.createServer().listen(listen) : net.connect(connect).pause();
  handle.on('error', (error) => process.send({ id, error: error.message }));
  handle.on(listen ? 'listening' : 'connect', () =>
    process.send({ id }, handle, () => {
      if (listen) handle.close();
      process.send({ id, released: true });
    }));
});`;

interface Reply {
  id: number;
  error?: string;
  /** The helper no longer holds the socket, and so cannot take a connection that is meant for the daemon. */
  released?: boolean;
}

interface Request {
  handle?: unknown;
  resolve(handle: unknown): void;
  reject(error: Error): void;
}

/** Sockets on a session's loopback. The process that makes them starts when the first is asked for. */
export class Loopback {
  private helper: Promise<ChildProcess> | undefined;
  private ended: Promise<unknown> | undefined;
  private readonly requests = new Map<number, Request>();
  private readonly closing = new AbortController();
  private nextId = 0;

  constructor(private readonly session: Session) {}

  async listen(port: number): Promise<Server> {
    if (hasDoorman()) return listenLazily(await this.session.joinArguments(), port, this.closing.signal);
    return this.request({ listen: { host: '127.0.0.1', port } }) as Promise<Server>;
  }

  connect(host: string, port: number): Promise<Socket> {
    return this.request({ connect: { host, port } }) as Promise<Socket>;
  }

  async close(): Promise<void> {
    this.closing.abort();
    const helper = await this.helper?.catch(() => undefined);
    helper?.kill('SIGKILL');
    await this.ended;
  }

  private async request(message: object): Promise<unknown> {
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
      [...(await this.session.joinArguments()), process.execPath, '-e', HELPER],
      {
        cwd: '/',
        env: { ...setupEnvironment(), ELECTRON_RUN_AS_NODE: '1' },
        stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
        detached: true,
      },
    );
    helper.on('message', ({ id, error, released }: Reply, handle) => {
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
