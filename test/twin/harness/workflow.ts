// What a workflow is made of. A file that ends in `.twin.ts` hands one of these to `twin`, which runs it bare and
// through Airlock on two copies of one small machine. Its user is `dev`, and its project is ~/projects/shop.
import type { Machine } from './machine/machine';

export const HOME = '/home/dev';
export const PROJECTS = `${HOME}/projects`;
export const PROJECT = `${PROJECTS}/shop`;

/** Something that a machine has, such as a toolchain or a server. Workflows share these through `uses`. */
export interface Part {
  uses?: Part[];
  /**
   * A path is in the project, unless it starts with `~/` or `/srv/`. A text that starts with `#!` is executable.
   * The project's files are its first commit.
   */
  files?: Record<string, string>;
  /** Folders of this machine, by the place where the twin has each, read-only. */
  mounts?: Record<string, string>;
  /** Folders that the user has put first on `PATH`. */
  path?: string[];
  env?: Record<string, string>;
  /** Starts what runs on the machine beside the agent. It is called each time that a copy of the machine starts. */
  start?: (machine: Machine) => Promise<unknown>;
  /** What the person did before the agent came, as a script that runs once, in the project. */
  prepare?: string;
  /** Files that tools fill with times or random names, as patterns from the project. They are not compared. */
  unstable?: string[];
}

/** `change` is a review of the user's files, and `send` is one of something that leaves the machine. */
export type Question = 'change' | 'send';

export interface Step {
  tool: 'Bash' | 'Write' | 'Edit';
  input: Record<string, string>;
  /** The reviews that this step has good cause to raise. Any other is pointless, and fails the workflow. */
  asks: Question[];
  /** The exit status without Airlock. */
  status: number;
  /** Text that the step prints without Airlock. Where it is given, the whole output must be the same with it. */
  prints?: string;
}

export interface Workflow extends Part {
  /** What the agent does. A string is a command that succeeds and should raise no review. */
  steps: (string | Step)[];
  /** The person's own commands once the agent is done. Each must succeed bare, and print the same on both sides. */
  afterwards?: string[];
  /** Where the agent is started, from the project. */
  folder?: string;
  /** A command that the person starts the agent through, such as `direnv exec .`. It needs `realAgent`. */
  launcher?: string[];
  /** Runs the published Claude Code, for a workflow that depends on what it does with its own settings. */
  realAgent?: boolean;
  /** More options for `airlock init --yes`. */
  initOptions?: string[];
  /** Where Airlock is right to withhold something: what its note must name. Without this, no difference is excused. */
  cause?: RegExp;
  /** Where a draft's confinement must make a difference: which differences, and what Airlock must say about them. */
  inDraft?: { differs: RegExp; says: RegExp };
}

type Expectation = Partial<Pick<Step, 'asks' | 'status' | 'prints'>>;

export function run(command: string, expectation: Expectation = {}): Step {
  return { tool: 'Bash', input: { command }, asks: [], status: 0, ...expectation };
}

/** A command whose output is compared. */
export const prints = (command: string, text: string): Step => run(command, { prints: text });

/** A command that changes the user's files. */
export const changes = (command: string): Step => run(command, { asks: ['change'] });

/** A command that sends something off the machine. */
export const sends = (command: string): Step => run(command, { asks: ['send'] });

export function write(path: string, content: string, asks: Question[] = ['change']): Step {
  return { tool: 'Write', input: { file_path: path, content }, asks, status: 0 };
}

export function edit(path: string, from: string, to: string, asks: Question[] = ['change']): Step {
  return { tool: 'Edit', input: { file_path: path, old_string: from, new_string: to }, asks, status: 0 };
}

export const stepsOf = ({ steps }: Workflow): Step[] =>
  steps.map((step) => (typeof step === 'string' ? run(step) : step));

export const describeStep = ({ tool, input }: Step): string =>
  input.command?.split('\n')[0] ?? `${tool} ${input.file_path}`;

/** The part and all that it uses, each once, and each after those that it uses. */
export function partsOf(part: Part): Part[] {
  return [...new Set([...(part.uses ?? []).flatMap(partsOf), part])];
}
