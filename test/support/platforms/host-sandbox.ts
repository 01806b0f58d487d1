import { join, relative } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { planFor } from '../linux-sandbox';
import { useWorld } from '../world';

export const summarise = (root, changes) =>
  changes.map(({ path, before, after }) => `${before ? (after ? 'M' : 'D') : 'A'} ${relative(root, path)}`);

/** A world with the sandbox that `make` returns, which must close cleanly when the test ends. */
export function useRealFiles(make, files?) {
  const world = useWorld(files);
  const { workspace, home } = world;
  const folder = join(world.airlockHome, 'sandboxes', 'one');
  const sandbox = make({ id: 'one', workspace, gitFolder: null, home, folder });
  onTestFinished(async () => expect(await sandbox.close()).toEqual([]));

  async function start(script, { input = '', plan = {}, ...command } = {}) {
    const usual = { cwd: workspace, env: world.env, setEnv: {}, terminal: null, live: false, renames: [] };
    const running = await sandbox.run({
      argv: ['bash', '-c', script],
      plan: planFor(world, plan),
      ...usual,
      ...command,
    });
    if (input !== null) running.stdin.end(input);
    const output = { stdout: '', stderr: '' };
    const read = async (name) => {
      for await (const text of running[name].setEncoding('utf8')) output[name] += text;
    };
    const done = Promise.all([running.result, read('stdout'), read('stderr')]).then(async ([result]) => {
      await result.release();
      return { ...result, ...output, summary: summarise(workspace, result.changes) };
    });
    return { ...running, output, done };
  }

  return {
    ...world,
    sandbox,
    folder,
    start,
    run: async (script, command?) => (await start(script, command)).done,
  };
}
