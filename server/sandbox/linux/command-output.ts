import { readSync } from 'node:fs';
import { Socket } from 'node:net';
import { PassThrough } from 'node:stream';
import { errorCode } from '../../support/errors';

const LARGEST_PIPE = 1 << 20;

/** One of a command's outputs, which ends with the command though other processes may keep its pipe open. */
export class CommandOutput {
  readonly stream = new PassThrough();
  private readonly pipe: Socket;
  private isOpen = true;
  /** Sees each piece of output, and returns how many of its bytes to pass on. */
  allowedBytes = (bytes: Buffer): number => bytes.length;

  constructor(private readonly descriptor: number) {
    this.pipe = new Socket({ fd: descriptor, readable: true, writable: false });
    this.pipe.on('error', () => {});
    this.pipe.pause().on('data', (bytes: Buffer) => this.forward(bytes));
    this.stream.on('drain', () => this.pipe.resume());
    // As in a pipeline, a writer whose reader has gone gets SIGPIPE.
    this.stream.on('close', () => this.isOpen && this.pipe.destroy());
  }

  start(): void {
    this.pipe.resume();
  }

  /** Passes on what was written so far. What comes later is read and dropped, so that its writer never blocks. */
  end(): void {
    if (!this.isOpen) return;
    while (this.pipe.read() !== null);
    if (!this.pipe.destroyed) {
      const rest = Buffer.allocUnsafe(LARGEST_PIPE);
      try {
        this.forward(Buffer.from(rest.subarray(0, readSync(this.descriptor, rest))));
      } catch (error) {
        if (errorCode(error) !== 'EAGAIN') throw error;
      }
    }
    this.isOpen = false;
    this.stream.end();
    this.pipe.resume();
  }

  private forward(bytes: Buffer): void {
    if (!this.isOpen || this.stream.destroyed) return;
    if (!this.stream.write(bytes.subarray(0, this.allowedBytes(bytes)))) this.pipe.pause();
  }
}
