import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { beforeAll, describe, expect, onTestFinished } from 'vitest';
import { HostKnowledge } from '../../server/sandbox/host-knowledge';
import { LinuxSandbox } from '../../server/sandbox/linux/linux-sandbox';
import { needs, requires } from './machine';
import { useWorld } from './world';

const ORDINARY_USER = 4321;
const GiB = 2 ** 30;
const LIMITS = { time: 60_000, cpu: 60_000, memory: 4 * GiB, processes: 512, disk: GiB, output: GiB };

/** Declares a suite, and under root repeats it as another user. There is no way back, so one to a file. */
export function describeForEachUser(name, suite) {
  const declare = (who, prepare?) =>
    describe(`${name}, as ${who}`, () => {
      if (requires(needs.bubblewrap(), needs.offline()) && prepare) beforeAll(prepare);
      suite();
    });
  if (process.getuid?.() !== 0) return void declare('an ordinary user');
  declare('root');
  declare('an ordinary user', () => {
    process.setgroups([]);
    process.setgid(ORDINARY_USER);
    process.setuid(ORDINARY_USER);
  });
}

let plans = 0;

/** Hides `.env` files, `hr` folders and /etc/shadow. */
export function planFor(world, { limits = {}, ...rest } = {}) {
  return {
    key: `plan ${plans++}`,
    readable: [dirname(dirname(process.execPath))],
    writable: [],
    forbidden: [world.airlockHome],
    hides: (path) => ['.env', 'hr'].includes(basename(path)) || /^\/etc\/g?shadow/.test(path),
    mayHideBeneath: (folder) => folder.startsWith(world.base) && basename(folder) !== 'node_modules',
    guards: () => false,
    deniesWrite: () => false,
    restrictions: {
      key: 'none',
      hides: (path) => ['.env', 'hr'].includes(basename(path)),
      mayHideBeneath: () => false,
    },
    secretVariables: [],
    env: [],
    ports: [],
    sockets: [],
    limits: { ...LIMITS, ...limits },
    ...rest,
  };
}

/** A world with a sandbox that is closed, and must close cleanly, when the test ends. */
export function useSandbox(files?, { level = 'staged', plan = () => ({}), options = () => ({}) } = {}) {
  const world = useWorld(files);
  const folder = join(world.airlockHome, 'sandboxes', 'one');
  const settings = {
    id: 'one',
    workspace: world.workspace,
    gitFolder: null,
    home: world.home,
    folder,
    ...options(world),
  };
  mkdirSync(settings.folder, { recursive: true });
  const sandbox = new LinuxSandbox(level, settings, new HostKnowledge());
  const usualPlan = planFor(world, plan(world));
  onTestFinished(async () => expect(await sandbox.close()).toEqual([]));

  /** Starts a Bash command. `output` grows as it runs; `done` gives its result, with `summary` for its changes. */
  async function start(script, { input = '', ...command } = {}) {
    const running = await sandbox.run({
      argv: ['bash', '-c', script],
      cwd: settings.workspace,
      env: world.env,
      setEnv: {},
      plan: usualPlan,
      terminal: null,
      live: false,
      renames: [],
      ...command,
    });
    const output = { stdout: '', stderr: '' };
    const ended = ['stdout', 'stderr'].map(
      (name) =>
        new Promise((resolve) =>
          running[name]
            .setEncoding('utf8')
            .on('data', (text) => (output[name] += text))
            .on('end', resolve),
        ),
    );
    if (input !== null) running.stdin.end(input);
    const name = (path) => relative(settings.workspace, path);
    const done = Promise.all([running.result, running.result.then(({ movable }) => movable), ...ended]).then(
      ([result]) => ({
        ...result,
        ...output,
        summary: result.changes.map(
          ({ path, before, after }) => `${before ? (after ? 'M' : 'D') : 'A'} ${name(path)}`,
        ),
        refusedPaths: result.refused.map(({ path }) => name(path)),
        stagedPath: (file) => result.changes.find(({ path }) => name(path) === file).after.content.path,
      }),
    );
    return { ...running, output, done };
  }

  const run = async (script, command?) => (await start(script, command)).done;
  return { ...world, sandbox, folder: settings.folder, plan: usualPlan, start, run };
}

/** The ids of the processes whose command line holds `text`. */
export function processesWith(text) {
  return readdirSync('/proc').filter((name) => {
    try {
      return /^\d+$/.test(name) && readFileSync(`/proc/${name}/cmdline`, 'utf8').includes(text);
    } catch {
      return false;
    }
  });
}

/** Shell text that waits for a file in the session's temporary folder. */
export const waitFor = (name) => `until [ -e /tmp/${name} ]; do sleep 0.02; done`;
