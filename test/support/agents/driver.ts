/** What a scripted model does, in no agent's dialect. Paths are relative to the workspace. */
export type Step = {
  /** Awaited before the model makes the step's first call, with what it has been told so far. */
  before?(told: string[]): unknown;
} & (
  | { kind: 'read'; path: string }
  /** Shows the matching lines of every file in the workspace. */
  | { kind: 'search'; pattern: string }
  /** Makes a file, or fills an empty one. */
  | { kind: 'write'; path: string; content: string }
  /** `from` is a whole line that occurs once; neither it nor `to` has a line ending. */
  | { kind: 'edit'; path: string; from: string; to: string }
  /** With a `timeout`, the agent's tool waits only that many milliseconds, where a call can say so. */
  | { kind: 'shell'; command: string; timeout?: number }
  | { kind: 'fetch'; url: string }
  | { kind: 'mcp'; server: string; tool: string; args: object }
  /** The subagent takes `steps`, and answers with all that it was told. */
  | { kind: 'subagent'; steps: Step[] }
  /** Ends the turn with these words. Later steps follow only if the agent is made to go on. */
  | { kind: 'end'; text: string }
  /** One of the agent's own tools, for its own cases. */
  | { kind: 'tool'; tool: string; input: unknown }
);

/**
 * The shell timeout that the suite outlasts. A command must reach its review within it, even on a busy machine.
 * Where it is a setting and no argument, `prepare` sets it.
 */
export const SHORT_TIMEOUT_MS = 6000;

/** Runs one published agent against a scripted model. */
export interface Driver {
  /** As `airlock init --agent` takes it. */
  name: string;
  /** The file that `init` puts its hooks in, from `~/`. */
  settings: string;
  /** Kinds of step that the agent cannot take, or not offline. */
  lacks?: ('fetch' | 'subagent' | 'mcp')[];
  /** In place of `SHORT_TIMEOUT_MS`, for an agent that is slower to start a command. */
  shortTimeout?: number;
  /** Set where an MCP call whose arguments a person edits is stopped, and the model is asked to send those. */
  resendsEdited?: boolean;
  /** The `args` with which it goes on with its last conversation. */
  resume: string[];
  /** What differs where it runs on a terminal. */
  terminal: {
    /** Answers, in its settings, what it would ask at its first start. */
    prepare?(world): void;
    /** The arguments of `run` that make it headless. */
    without: string[];
    with?: string[];
    /** The key that interrupts its wait for a hook, and what it shows then, where those are unusual. */
    interrupt?: [key: string, shown: RegExp] | false;
    /** The command that starts a new conversation, where that is not `/clear`. */
    clear?: string;
    /** What it shows until it takes a prompt, each with the keys that lead on. */
    screens: [shown: RegExp | string, ...keys: string[]][];
  };
  /** Why it cannot run on this machine, or false. */
  needs(): string | false;
  /** In place of `useWorld`, for an agent whose process outlasts a test and so needs each world in one place. */
  useWorld?(files): unknown;
  /** Writes the user's settings, with these stdio MCP servers in them. It comes before `airlock init`. */
  prepare(world, ...servers: { name: string; command: string; args: string[] }[]): unknown;
  /** What the user must do after `airlock init`, such as trusting the hooks. */
  afterInit?(world): unknown;
  /**
   * One run of the agent. `told[n]` is all that its model was sent in answer to step n. With `permissive`,
   * the agent itself allows edits and commands, so that only a hook can stop them.
   */
  run(world, steps: Step[], options?: { permissive?: boolean; args?: string[] }): Promise<{ told: string[] }>;
}

/** The table of MCP servers in an agent's settings, each with `more`. */
export const byName = (servers, more = {}) =>
  Object.fromEntries(servers.map(({ name, ...server }) => [name, { ...server, ...more }]));

/**
 * Turns steps into an agent's own tool calls. `tools` has a function for each kind, which gives a call or a
 * list of them. `perStep` joins what was told after each call into one text for each step.
 */
export function translate(steps: Step[], tools) {
  const groups = steps.map((step) =>
    [
      { ...tools, tool: ({ tool, input }) => ({ tool, input }), end: ({ text }) => ({ end: text }) }[
        step.kind
      ](step),
    ].flat(),
  );
  const starts = groups.map((_, at) => groups.slice(0, at).flat().length);
  const perStep = (told) =>
    groups.map(({ length }, at) => told.slice(starts[at], starts[at] + length).join('\n'));
  const calls = groups.flatMap(([first, ...rest], at) => [
    { ...first, before: (told) => steps[at].before?.(perStep(told)) },
    ...rest,
  ]);
  return { calls, perStep };
}
