import { spawn } from 'node:child_process';
import { on, once } from 'node:events';
import { join } from 'node:path';
import { vi } from 'vitest';
import { DaemonClient } from '../../../server/client/daemon-client';
import { projectRoot } from '../machine';

/** A real daemon with the saboteur inside, and an editor's connection to it. */
export async function startVictim(world) {
  const args = ['-r', join(import.meta.dirname, 'saboteur.cjs'), join(projectRoot, 'dist', 'daemon.js')];
  const child = spawn(process.execPath, args, {
    env: world.env,
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
  });
  const exited = once(child, 'exit');
  const connect = () => DaemonClient.connectIfRunning(world.airlockHome).catch(() => null);

  const victim = {
    child,
    exited,
    editor: null,
    async attach() {
      victim.editor = await vi.waitUntil(connect, { timeout: 60_000, interval: 10 });
      await victim.editor.request('client/attach', { folders: [world.workspace], reviewer: true });
    },
    /** Sets the next fault, or none. Returns how many changes the daemon has made since the last call. */
    async arm(plan = {}) {
      const messages = on(child, 'message');
      // A daemon that was killed gives no answer, which its exit shows.
      child.send(plan, () => {});
      for await (const [{ steps }] of messages) if (steps !== undefined) return steps;
    },
    async kill() {
      child.kill('SIGKILL');
      await exited;
    },
  };
  await victim.attach();
  return victim;
}
