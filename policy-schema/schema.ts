import * as z from 'zod';
import { clock, duration, hours, list, pattern, rate, size, text, word } from './values';

const MAX_REVIEW_TIMEOUT = 23 * 3_600_000;

const effect = word('allow', 'ask', 'deny');
const level = word('checked', 'confined', 'staged');
const audit = word('none', 'input', 'full');
const targets = (description: string): z.ZodType<string[]> => list(pattern, 1).describe(description);

const conditions = z
  .strictObject({
    agents: targets('Agents, with `*` wildcards. An agent covers its subagents.'),
    users: targets('Users, with `*` wildcards.'),
    tasks: targets('Tasks, with `*` wildcards.'),
    hours: list(hours, 1).describe('Local time, from the start to just before the end.'),
    labels: targets('Labels, of which the session must carry one.'),
    ignored: z.boolean().describe('Whether git ignored the path before the call.'),
    own: z.boolean().describe('Whether this session created the file, and nobody else has changed it.'),
  })
  .partial();

/** Also the format of a scope file. */
export const scopeSchema = z
  .strictObject({
    read: list(pattern).describe('Paths to read.'),
    write: list(pattern).describe('Paths to read, write and delete.'),
    delete: list(pattern).describe('Paths to delete.'),
    run: list(pattern).describe('Commands: a program and its leading words.'),
    net: list(pattern).describe('Hosts, addresses, ranges or URLs.'),
    tool: list(pattern).describe('Tools, as `server/tool`.'),
    delegate: list(pattern).describe('Kinds of subagent.'),
  })
  .partial();

const ruleOptions = z
  .strictObject({
    effect: effect.describe('Among the rules that match, the strictest effect wins.'),
    read: targets('Paths to read. With `deny` or `ask`, also to write and delete.'),
    write: targets('Paths to write or delete. With `allow`, also to read.'),
    delete: targets('Paths to delete.'),
    run: targets('Commands: a program and its leading words.'),
    net: targets('Hosts, addresses, ranges or URLs.'),
    tool: targets('Tools, as `server/tool`.'),
    delegate: targets('Kinds of subagent.'),
    except: list(pattern).describe('Patterns to take out of this rule alone.'),
    reason: text.describe('Shown to the agent and the person.'),
    risk: word('low', 'medium', 'high', 'critical').describe('No grant lifts a `critical` rule.'),
    label: text.describe('The session carries this label once the rule was used.'),
    when: conditions.describe('Conditions, which must all hold.'),
    limit: rate.describe('Past this rate, the rule denies.'),
    methods: list(text.regex(/^[A-Za-z-]+$/, 'must be an HTTP method, such as `GET`'), 1).describe(
      'Limits a `net` rule to these HTTP methods.',
    ),
    private: z.boolean().describe('Lets the names of a `net` rule lead to private addresses.'),
    args: z
      .record(z.string(), pattern)
      .describe('Arguments that a tool call must have, each with a wildcard pattern.'),
    host: z.boolean().describe('Runs the command outside the sandbox, with your credentials.'),
    live: z.boolean().describe('The command sees later edits, and has no time limit.'),
    reveal: targets('Hidden workspace files that the command is given.'),
    scope: scopeSchema.describe('All that the subagent may touch. An action that is not listed is denied.'),
    audit: audit.describe(
      'What is recorded: the decision alone, the arguments too, or also output and diffs.',
    ),
    freeze: z.boolean().describe('A denial by this rule also freezes the session.'),
  })
  .partial();

export const ruleSchema = z.strictObject({
  name: pattern.describe('Unique in its file.'),
  ...ruleOptions.shape,
});

const limits = z
  .strictObject({
    time: duration.describe('How long a command may run.'),
    cpu: duration.describe('Processor time for a command.'),
    memory: size.describe('Memory for a command.'),
    processes: z.int().positive('must be more than zero').describe('Processes and threads at once.'),
    disk: size.describe('How much a command may write.'),
    output: size.describe('How much a command may print.'),
  })
  .partial();

const variable = text.regex(/^[A-Za-z_]\w*$/, 'must be the name of a variable');

const PORT_ADVICE = 'must be a port from 1 to 65535';
const sandbox = z
  .strictObject({
    require: level.describe('Below this level, commands are denied.'),
    env: list(variable).describe('Variables to pass in, beyond a safe basic set.'),
    ports: list(z.int(PORT_ADVICE).min(1, PORT_ADVICE).max(65_535, PORT_ADVICE)).describe(
      'Sandbox ports that the host can reach.',
    ),
    sockets: list(text.regex(/^~?\//, 'must start with `/` or `~/`')).describe(
      'Host sockets that commands can reach. User and machine layers only.',
    ),
    limits: limits.describe('What one command may use.'),
  })
  .partial();

const review = z
  .strictObject({
    timeout: duration
      .refine((time) => time <= MAX_REVIEW_TIMEOUT, 'can be at most `23h`')
      .describe('How long a review waits before it is denied.'),
  })
  .partial();

const trace = z
  .strictObject({
    redact: list(text).describe('Regular expressions, or the ready names `phone` and `identity-number`.'),
    audit: audit.describe("The least that is recorded, whatever a rule's `audit` says."),
    keep: duration.describe('How long traces are kept. User and machine layers only.'),
    size: size.describe('How much room traces may take. User and machine layers only.'),
    otlp: z
      .url({ protocol: /^https?$/, error: 'must be an http or https URL' })
      .describe('An OpenTelemetry endpoint to send traces to. User and machine layers only.'),
  })
  .partial();

const secret = z.strictObject({
  name: variable.describe('The variable in which commands find its placeholder.'),
  from: z
    .strictObject({
      env: variable.describe('A variable of yours.'),
      file: text
        .regex(/^(~?\/|[A-Za-z]:[\\/])/, 'must start with `/` or `~/`')
        .describe('A file that holds only the value.'),
      command: text.describe('A command that prints the value. It runs outside the sandbox.'),
    })
    .partial()
    .refine((from) => Object.keys(from).length === 1, 'needs just one of `env`, `file` and `command`')
    .describe('Where the value comes from.'),
  net: targets('The hosts or URLs that get the real value. A rule must still allow them.'),
});

const defaults = z
  .strictObject({
    read: effect,
    write: effect,
    delete: effect,
    run: effect,
    net: effect,
    tool: effect,
    delegate: effect,
  })
  .partial();

const test = z.strictObject({
  expect: effect.describe('The decision that this access must get.'),
  ...z
    .strictObject({
      name: pattern.describe('Shown in place of the access.'),
      read: pattern.describe('A path to read.'),
      write: pattern.describe('A path to write.'),
      delete: pattern.describe('A path to delete.'),
      run: pattern.describe('A command line.'),
      net: pattern.describe('A URL, or `host:port`.'),
      tool: pattern.describe('A tool, as `server/tool`.'),
      delegate: pattern.describe('A kind of subagent.'),
      rule: pattern.describe('The rule that must decide.'),
      cwd: pattern.describe("Where a relative path or a command starts. By default, the workspace's root."),
      agent: pattern.describe('The agent that asks.'),
      user: pattern.describe('The user that asks.'),
      task: pattern.describe("The session's task."),
      labels: list(pattern).describe('Labels that the session carries.'),
      own: z.boolean().describe('Whether the session created the file.'),
      method: text.describe('The HTTP method of a URL.'),
      args: z.record(z.string(), z.unknown()).describe("A tool's arguments."),
      time: clock.describe('The local time of day. By default, `"12:00"`.'),
      level: level.describe('The enforcement level. By default, `staged`.'),
      shell: word('bash', 'powershell').describe('The language of the command. By default, `bash`.'),
    })
    .partial().shape,
});

const sections = z
  .strictObject({
    extends: list(text).describe('Presets, such as `airlock:recommended`, or files relative to this one.'),
    disable: list(pattern).describe('Names of inherited rules to drop.'),
    except: z
      .record(z.string(), list(pattern))
      .describe('By the name of an inherited rule: more patterns that it leaves alone.'),
    defaults: defaults.describe('What holds where no rule matches. An unstated default is `deny`.'),
    rules: list(ruleSchema).describe('Their order never changes an effect.'),
    sandbox: sandbox.describe('What commands are given.'),
    secrets: list(secret).describe(
      'Values that commands use without seeing them. User and machine layers only.',
    ),
    review: review.describe('How reviews wait.'),
    trace: trace.describe('What is recorded, and where.'),
    tests: list(test).describe('Accesses, each with the decision that it must get.'),
  })
  .partial();

/** The policy format. The validator and the JSON Schema both come from here. */
export const policySchema = z.strictObject({
  version: z.literal(1).describe('The version of the policy format.'),
  ...sections.shape,
});

export type PolicySpec = z.output<typeof policySchema>;
export type SecretSpec = z.output<typeof secret>;
export type RuleSpec = z.output<typeof ruleSchema>;
export type TestSpec = z.output<typeof test>;

export function toJsonSchema(): z.core.JSONSchema.JSONSchema {
  return z.toJSONSchema(policySchema.meta({ title: 'Airlock policy' }), {
    io: 'input',
    target: 'draft-7',
    override({ jsonSchema }) {
      if (jsonSchema.type !== 'array') return;
      const { items, minItems } = jsonSchema;
      for (const key of ['type', 'items', 'minItems']) delete jsonSchema[key];
      jsonSchema.anyOf = [items as z.core.JSONSchema.JSONSchema, { type: 'array', items, minItems }];
    },
  });
}
