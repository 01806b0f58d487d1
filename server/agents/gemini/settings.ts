import { systemShell } from '../../protocol/run';
import { readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parse as parseToml } from 'smol-toml';
import * as z from 'zod';
import { unlessMissing } from '../../support/errors';
import { readJson } from '../../support/json';
import { expandHome } from '../../support/paths';
import { wrapperStart } from '../common/wrappers';

export const AGENT = 'gemini';

export const SHELL_TOOL = 'run_shell_command';
const SYSTEM = process.platform === 'darwin' ? '/Library/Application Support/GeminiCli' : '/etc/gemini-cli';
/** A rule's rank is its tier plus a thousandth of its priority. */
const TIER = { user: 4, admin: 5 };

const maybe = <Value>(schema: z.ZodType<Value>): z.ZodCatch<z.ZodOptional<z.ZodType<Value>>> =>
  schema.optional().catch(undefined);
const names = maybe(z.array(z.string()));
const settings = z.object({
  general: maybe(z.object({ defaultApprovalMode: maybe(z.string()) })),
  hooksConfig: maybe(z.object({ enabled: maybe(z.boolean()), disabled: names })),
  security: maybe(z.object({ folderTrust: maybe(z.object({ enabled: z.boolean() })) })),
  tools: maybe(
    z.object({
      allowed: names,
      core: names,
      exclude: names,
      sandbox: z.unknown().optional(),
      shell: maybe(z.object({ inactivityTimeout: z.number() })),
    }),
  ),
  policyPaths: names,
  adminPolicyPaths: names,
});
type Settings = z.output<typeof settings>;

const oneOrMore = z.union([z.string().transform((one) => [one]), z.array(z.string())]);
const rule = z.object({
  toolName: oneOrMore,
  decision: z.enum(['allow', 'ask_user', 'deny']),
  priority: z.number(),
  commandPrefix: oneOrMore.optional(),
  commandRegex: z.string().optional(),
  argsPattern: z.string().optional(),
  modes: z.array(z.string()).optional(),
  interactive: z.boolean().optional(),
  subagent: z.string().optional(),
  mcpName: z.string().optional(),
});
/** One of the user's own rules, from a policy file or a list in the settings. */
export type GeminiRule = Omit<z.output<typeof rule>, 'priority'> & { rank: number; source: string };

export function geminiFolder(home: string): string {
  return join(process.env.GEMINI_CLI_HOME || home, '.gemini');
}

/** Gives the words that every command starts with once Airlock has rewritten it. */
export function wrapperPrefix(launcher: string): string {
  return wrapperStart(launcher, systemShell());
}

function rulesInFile(source: string, tier: number): GeminiRule[] {
  let rules: z.output<typeof rule>[] = [];
  try {
    rules = z.array(rule).parse(parseToml(new TextDecoder().decode(readFileSync(source))).rule);
  } catch {
    // Gemini CLI reports such a file itself, and goes on without it.
  }
  return rules.map(({ priority, ...rest }) => ({ ...rest, rank: tier + priority / 1000, source }));
}

function rulesAt(path: string, tier: number): GeminiRule[] {
  if (path.endsWith('.toml')) return rulesInFile(path, tier);
  const files = (unlessMissing(() => readdirSync(path)) ?? []).filter((name) => name.endsWith('.toml'));
  return files.flatMap((name) => rulesInFile(join(path, name), tier));
}

/** Gemini CLI's own configuration for one project. `folder` is the user's `.gemini`. */
export class GeminiSettings {
  /** A later file overrides an earlier one. */
  private readonly files: { source: string; values: Settings }[];

  constructor(
    readonly folder: string,
    private readonly project: string,
  ) {
    this.files = [
      join(SYSTEM, 'system-defaults.json'),
      ...[folder, join(project, '.gemini'), SYSTEM].map((place) => join(place, 'settings.json')),
    ].map((source) => ({ source, values: settings.safeParse(readJson(source)).data ?? {} }));
  }

  /** Gives a setting from each file that has it. The last is in force, except for lists that Gemini CLI joins. */
  all<Value>(pick: (values: Settings) => Value | undefined): { source: string; value: Value }[] {
    return this.files.flatMap(({ source, values }) => {
      const value = pick(values);
      return value === undefined ? [] : [{ source, value }];
    });
  }

  /**
   * The user's rules, with the highest rank first. Gemini CLI's built-in rules rank below all of them, and are
   * left out.
   */
  get rules(): GeminiRule[] {
    const paths = (key: 'policyPaths' | 'adminPolicyPaths'): string[] =>
      this.all((values) => values[key])
        .flatMap(({ value }) => value)
        .map((path) => resolve(this.project, expandHome(path, join(this.folder, '..'))));
    const own = paths('policyPaths');
    return [
      ...[join(SYSTEM, 'policies'), ...paths('adminPolicyPaths')].flatMap((path) =>
        rulesAt(path, TIER.admin),
      ),
      ...(own.length > 0 ? own : [join(this.folder, 'policies')]).flatMap((path) => rulesAt(path, TIER.user)),
      ...this.listed('exclude', 'deny', 4.4),
      ...this.listed('allowed', 'allow', 4.3),
      ...this.listed('core', 'allow', 4.25),
    ].sort((a, b) => b.rank - a.rank);
  }

  /** A list of allowed tools that names some commands, as `run_shell_command(git)`, denies all others. */
  private listed(
    key: 'exclude' | 'allowed' | 'core',
    decision: 'allow' | 'deny',
    rank: number,
  ): GeminiRule[] {
    return this.all(({ tools }) => tools?.[key]).flatMap(({ source, value }) =>
      value.flatMap((entry): GeminiRule[] => {
        const [, name = entry, prefix] = /^([\w-]+)\((.*)\)$/.exec(entry) ?? [];
        const whole = { toolName: [name === 'ShellTool' ? SHELL_TOOL : name], decision, rank, source };
        if (prefix === undefined) return [whole];
        const others =
          decision === 'allow' ? [{ ...whole, decision: 'deny' as const, rank: rank - 0.01 }] : [];
        return [{ ...whole, commandPrefix: [prefix] }, ...others];
      }),
    );
  }
}

export function coversEveryCommand({ commandPrefix, commandRegex, argsPattern }: GeminiRule): boolean {
  return !commandPrefix && !commandRegex && !argsPattern;
}

function fitsCommand(one: GeminiRule, command: string): boolean {
  if (one.commandPrefix)
    return one.commandPrefix.some((prefix) => command.startsWith(prefix) && !command[prefix.length]?.trim());
  const pattern = one.commandRegex ? `\0"command":"(?:${one.commandRegex})` : (one.argsPattern ?? '');
  try {
    // Patterns are written against the arguments as JSON, with a NUL on both sides of each.
    const expression = new RegExp(pattern.replaceAll('(?i)', ''), pattern.includes('(?i)') ? 'i' : '');
    return expression.test(`{\0"command":${JSON.stringify(command)}\0}`);
  } catch {
    // Its RE2 syntax has forms that JavaScript lacks, and those must not let a command through.
    return one.decision !== 'allow';
  }
}

/**
 * The rule that decides a call of one of its own tools. Hooks are not told the approval mode, so a rule for
 * some modes counts if it is strict. In plan mode, Gemini CLI refuses every command anyway.
 */
export function decidingRule(rules: GeminiRule[], tool: string, command = ''): GeminiRule | undefined {
  return rules.find((one) => {
    const { toolName, decision, modes = [], subagent, mcpName, interactive } = one;
    const applies =
      decision === 'allow'
        ? (modes.length === 0 || modes.includes('default')) && subagent === undefined && interactive !== false
        : modes.join() !== 'plan';
    const isNamed = mcpName === undefined && (toolName.includes(tool) || toolName.includes('*'));
    return applies && isNamed && fitsCommand(one, command);
  });
}
