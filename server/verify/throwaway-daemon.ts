import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import type { Socket } from 'node:net';
import { join } from 'node:path';
import { DaemonClient } from '../client/daemon-client';
import { credentialPath, HUNG_AFTER_MS } from '../protocol/transport/endpoint';
import * as wire from '../protocol/run';
import { socketAddress } from '../protocol/transport/socket-address';
import { Refusal } from '../support/errors';
import type { DecoyFolders } from './decoy-folders';

export interface CommandOutcome extends wire.RunResult {
  stdout: string;
  stderr: string;
}

/**
 * A daemon with the real gate and sandbox, on decoy folders. Nothing here can start the user's own daemon.
 */
export class ThrowawayDaemon {
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly ended: Promise<unknown>;
  private errorOutput = '';

  /** Of the user's environment it gets only what decides the level and the hour. */
  constructor(
    private readonly decoys: DecoyFolders,
    decoyVariables: Record<string, string>,
  ) {
    const { base, folders } = decoys;
    const { PATH, TZ, AIRLOCK_LEVEL } = process.env;
    const own = { HOME: folders.home, AIRLOCK_HOME: folders.state, ELECTRON_RUN_AS_NODE: '1' };
    const args = [join(__dirname, 'verify-daemon.js'), JSON.stringify({ base, folders })];
    // The daemon is detached, so that it is still there to clean up after a Ctrl+C.
    this.child = spawn(process.execPath, args, {
      cwd: '/',
      detached: true,
      env: { PATH, TZ, AIRLOCK_LEVEL, ...own, ...decoyVariables },
    });
    this.child.stdin.on('error', () => {});
    this.child.stderr.setEncoding('utf8').on('data', (text: string) => (this.errorOutput += text));
    this.ended = once(this.child, 'close').catch((error: Error) => (this.errorOutput += error.message));
  }

  get pid(): number | undefined {
    return this.child.pid;
  }

  async connect(): Promise<DaemonClient> {
    await Promise.race([once(this.child.stdout, 'data'), this.ended]);
    const client = await DaemonClient.connectIfRunning(this.decoys.folders.state);
    if (!client) throw new Refusal(`the throwaway daemon did not start: ${this.errorOutput.trim()}`);
    return client;
  }

  /** Runs a command as `airlock run --session` does. `waiting` is told of each review. */
  async run(
    command: Pick<wire.RunRequest, 'session' | 'argv' | 'env'>,
    waiting: (review: string) => Promise<unknown>,
  ): Promise<CommandOutcome> {
    const { folders, workspace } = this.decoys;
    const upgrade = request({
      socketPath: socketAddress(folders.state),
      path: '/run',
      headers: { connection: 'Upgrade', upgrade: wire.RUN_PROTOCOL },
    });
    const signal = AbortSignal.timeout(2 * HUNG_AFTER_MS);
    const [, socket, head] = (await once(upgrade.end(), 'upgrade', { signal })) as [unknown, Socket, Buffer];
    const credential = readFileSync(credentialPath(folders.state), 'utf8');
    const requestFields = { cwd: workspace.root, umask: process.umask(), terminal: null, attended: false };

    return new Promise<CommandOutcome>((resolve, reject) => {
      const output = { stdout: '', stderr: '' };
      const read = wire.frameReader((channel, data) => {
        if (channel !== wire.CHANNEL.message) {
          output[channel === wire.CHANNEL.stdout ? 'stdout' : 'stderr'] += data.toString();
          return;
        }
        const message = JSON.parse(data.toString()) as wire.DaemonMessage;
        if (message.type === 'started') wire.writeMessage(socket, { type: 'end-input' });
        if (message.type === 'waiting') waiting(message.review).catch(reject);
        if (message.type === 'result') resolve({ ...message.result, ...output });
      });
      signal.addEventListener('abort', () => reject(new Refusal('its command did not end in time')));
      socket.on('data', read).on('error', reject);
      socket.on('close', () => reject(new Refusal('the throwaway daemon stopped')));
      read(head);
      wire.writeMessage(socket, { type: 'start', request: { ...command, ...requestFields, credential } });
    }).finally(() => socket.destroy());
  }

  async stop(): Promise<void> {
    this.child.stdin.end();
    const killTimer = setTimeout(() => this.child.kill('SIGKILL'), HUNG_AFTER_MS);
    await this.ended;
    clearTimeout(killTimer);
  }
}
