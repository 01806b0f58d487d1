import { createInterface } from 'node:readline';
import { expect } from 'vitest';
import { airlockBin } from './world';

/**
 * Runs commands in one session through the built `airlock run`, with a reviewer who approves everything.
 * `reviews` collects what that reviewer was asked.
 */
export async function approvingSession(world, { cwd = world.workspace, env = {} } = {}) {
  const reviews = [];
  const watcher = world.start(process.execPath, [airlockBin, 'review', 'watch', '--json'], { cwd, env });
  createInterface(watcher.child.stdout).on('line', (line) => {
    const review = JSON.parse(line);
    reviews.push(review);
    void world.airlock(['review', 'approve', review.id]);
  });
  await expect.poll(() => watcher.output.stderr).toContain('Attached');
  const session = (await world.airlock(['session', 'start'], { cwd })).stdout.trim();

  const start = (script) =>
    world.start(process.execPath, [airlockBin, 'run', '--session', session, '--', 'bash', '-ec', script], {
      cwd,
      env,
    });
  /** The output of a command that must succeed, with nothing refused. */
  async function run(script) {
    const { status, stdout, stderr } = await start(script).done;
    expect(status, `${script}\n${stdout}${stderr}`).toBe(0);
    return stdout;
  }
  return { session, reviews, start, run };
}
