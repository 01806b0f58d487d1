// Works out how to start an agent's own process in a draft. It sees the system and the toolchains as a command does
// (view/), its draft, its own settings, and of Airlock only the launchers and a socket that is tied to the draft. Its
// network is the host's, and its terminal the person's.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, isAbsolute, join } from 'node:path';
import { runFolder, SESSION_VARIABLE } from '../../../protocol/transport/endpoint';
import type { SandboxPlan } from '../../../protocol/sandbox-plan';
import { Refusal } from '../../../support/errors';
import { isWithin } from '../../../support/paths';
import { furnishHome } from '../../home';
import { findBubblewrap } from '../../programs';
import type { Command } from '../../sandbox';
import { UserGit } from '../../user-setup/git/user-git';
import { Openings } from '../../user-setup/openings';
import { systemCallFilter } from '../seccomp';
import { argumentsText } from '../launch';
import type { Mount } from '../view/mount-list';
import { findRoots } from '../view/roots';
import { prepareView, type ViewOptions } from '../view/view';
import type { ConfinedAgent } from './confined-agent';
import { mountsLeadingTo, type OwnFiles } from './own-places';
import script from './start-agent.sh';
import { filesNamedBy } from './variables';

const OUTER_ARGUMENTS = '--unshare-user --uid 0 --gid 0 --cap-add ALL --die-with-parent --dev-bind / /';
/** The terminal sends these to every process of the job. Only the agent may act on them. */
const KEYBOARD_SIGNALS = 'INT,QUIT';

export interface AgentCommand {
  /** The program, by its absolute path, and its arguments. */
  argv: string[];
  cwd: string;
  env: Record<string, string>;
  plan: SandboxPlan;
  ticket: string;
  /** The words of its settings. */
  named: Set<string>;
  /** Airlock's state folder. */
  state: string;
}

function namespaceArguments(): string[] {
  const isRoot = process.getuid?.() === 0;
  return [
    `--unshare-user --uid ${process.getuid?.()} --gid ${process.getgid?.()} --unshare-pid --unshare-ipc`,
    // Root needs this one capability to make a user namespace, as an agent's own sandbox does.
    `--cap-drop ALL${isRoot ? ' --cap-add CAP_SETFCAP' : ''} --die-with-parent --proc /proc --clearenv`,
  ].flatMap((line) => line.split(' '));
}

function airlocksMounts({ folder, tempFolder }: ConfinedAgent, state: string): Mount[] {
  for (const path of [runFolder(folder), tempFolder]) mkdirSync(path, { recursive: true, mode: 0o700 });
  return [
    ...['bin', 'program'].map((name): Mount => ['--ro-bind', join(state, name), join(state, name)]),
    ['--ro-bind', runFolder(folder), runFolder(state)],
    ['--ro-bind', dirname(tempFolder), dirname(tempFolder)],
    ['--bind', tempFolder, tempFolder],
  ];
}

/** Gives the words to run, and what they read from their descriptors 4 and 5. */
export async function planLaunch(
  agent: ConfinedAgent,
  own: OwnFiles,
  options: ViewOptions,
  { argv, cwd, env, plan: given, ticket, named, state }: AgentCommand,
): Promise<{ words: string[]; inputs: Buffer[] }> {
  const [bubblewrap, filter, { layers }] = [findBubblewrap(), systemCallFilter('agent'), options];
  if (!bubblewrap || !filter || !layers) throw new Refusal(`an agent cannot be confined on ${process.arch}`);
  const [program = ''] = argv;
  // What a command may write outside the workspace, the agent's process can only read.
  const plan = { ...given, readable: [...given.readable, ...given.writable], writable: [], sockets: [] };
  // The hooks' launcher runs on the daemon's own Node.
  const PATH = [env.PATH ?? [], dirname(program), dirname(process.execPath)].flat().join(':');
  const command: Command = {
    argv,
    cwd,
    env: { ...env, PATH },
    setEnv: {},
    plan,
    terminal: null,
    live: true,
    renames: [],
  };
  const [gitFiles] = await Promise.all([
    new UserGit(options, () => {}).prepare(command),
    furnishHome(options, command),
  ]);
  const openings = await Openings.find(options, command, options.knowledge.toolchains, gitFiles);
  const { roots: all, links } = findRoots(options, plan, openings, true);
  const ownRoots = [...agent.roots.map(({ path }) => path), own.places.folder];
  const roots = all.filter(({ path }) => !ownRoots.some((root) => isWithin(root, path)));
  for (const link of links.keys()) if (ownRoots.some((root) => isWithin(root, link))) links.delete(link);

  const drafted = agent.roots.map((root) => root.prepare());
  const settings = await own.prepare(layers, plan);
  const shown = [...ownRoots, ...roots.map(({ path }) => path), ...links.keys()];
  const needed = [
    '/etc/resolv.conf',
    program,
    ...settings.linked,
    ...filesNamedBy(env, own.places),
    ...[...named].filter(isAbsolute),
  ];
  const others = [
    ...drafted.map(({ mount }) => mount),
    ...settings.mounts,
    ...airlocksMounts(agent, state),
    ...mountsLeadingTo(
      needed,
      (path) => isWithin(path, options.home) || shown.some((root) => isWithin(root, path)),
    ),
  ];
  for (const name of ['launch', 'tmp']) mkdirSync(join(options.folder, name));
  const view = await prepareView(
    options,
    command,
    { roots, links, openings, caches: [], running: [], others },
    'launch',
  );
  writeFileSync(
    join(options.folder, 'fstab'),
    [view.fstab, settings.fstab, ...drafted.map(({ fstab }) => fstab)].join(''),
  );

  // A variable that leads into Airlock's state, such as that of a wrapper, would lead nowhere.
  const outside = Object.entries(env).filter(
    ([name, value]) => name === 'AIRLOCK_HOME' || name === 'PATH' || !isWithin(state, value),
  );
  // With optional locks, the agent's own `git status` would rewrite the index.
  const variables = {
    ...Object.fromEntries(outside),
    ...own.places.given,
    TMPDIR: '/tmp',
    PWD: cwd,
    GIT_OPTIONAL_LOCKS: '0',
    [SESSION_VARIABLE]: ticket,
  };
  const inner = [
    ...namespaceArguments(),
    '--seccomp',
    '5',
    ...view.mounts,
    '--chdir',
    cwd,
    ...Object.entries(variables).flatMap(([name, value]) => ['--setenv', name, value]),
  ];
  const words = [
    ['env', `--ignore-signal=${KEYBOARD_SIGNALS}`, bubblewrap, ...OUTER_ARGUMENTS.split(' ')],
    ['/bin/sh', '-c', script, 'airlock', options.folder, bubblewrap, '--args', '4'],
    [
      '/usr/bin/env',
      `--default-signal=${KEYBOARD_SIGNALS}`,
      '/bin/sh',
      '-c',
      'exec "$@"',
      'airlock',
      ...argv,
    ],
  ];
  return { words: words.flat(), inputs: [Buffer.from(argumentsText(inner)), filter] };
}
