// Wrapping an MCP server rewrites its entry in the agent's settings, so that the agent starts `airlock mcp` with the
// server's own command after `--`. The edit is made in the file's text, so that unwrapping restores it exactly.
import { readFileSync, realpathSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import * as z from 'zod';
import { agents } from '../agents';
import type { ServerSettings } from '../agents/common/setup/agent-setup';
import type { AgentDefinition } from '../agents/definition';
import type { PlannedEdit } from '../protocol/status';
import { describeError, Refusal, unlessMissing } from '../support/errors';
import type { Folders } from '../support/folders';
import { isBeneath } from '../support/paths';
import { StoredRecord } from '../support/stored-record';
import { askGit } from '../workspace/repository/git';
import { agentNamed } from './agents';
import { commandPath } from './launchers/launchers';
import { type Format, formatOf, LITERAL, splice, valueAt } from './mcp-formats';

const stdioServer = z.object({
  command: z.string().min(1),
  args: z.array(z.string()).optional(),
  env: z.record(z.string(), z.unknown()).nullish(),
  env_vars: z.array(z.string()).optional(),
  envFile: z.string().optional(),
  cwd: z.string().optional(),
});
/** Some agents have the program and its arguments in one list. */
const listedServer = z
  .object({
    command: z.tuple([z.string().min(1)], z.string()),
    environment: stdioServer.shape.env,
    cwd: stdioServer.shape.cwd,
  })
  .transform(({ command: [command, ...args], environment, cwd }) => ({
    command,
    args,
    env: environment,
    cwd,
    isList: true,
  }));
type Server = z.output<typeof stdioServer> & { name: string; keys: string[]; isList?: boolean };
type ServerFile = ServerSettings & { agent: AgentDefinition };

/** Where servers were wrapped. Each server's own entry holds the rest of what unwrapping needs. */
const wrappedTable = z.object({
  path: z.string(),
  table: z.array(z.string()),
  /** The servers that had no `args`. */
  bare: z.array(z.string()),
});
type Wrapped = z.output<typeof wrappedTable>;

const wrappedServers = new StoredRecord({
  version: 1,
  schema: z.object({ wrapped: z.array(wrappedTable) }),
  onDamage: 'refuse',
});

export interface WrappingPlan {
  edits: PlannedEdit[];
  /** A sentence for each server or file that is left as it is. */
  skipped: string[];
  wrapped: Wrapped[];
}

const recordOf = ({ state }: Folders): string => join(state, 'wrapped-servers.json');
const readText = (path: string): string | undefined => unlessMissing(() => readFileSync(path, 'utf8'));
const readWrapped = (folders: Folders): Wrapped[] => wrappedServers.read(recordOf(folders))?.wrapped ?? [];

/** An agent starts a server without a shell, and so cannot start a shell script on Windows. */
const launcherOf = (folders: Folders): string =>
  commandPath(folders) + (process.platform === 'win32' ? '.cmd' : '');

function serversIn(text: string, format: Format, table: string[]): Server[] {
  return Object.entries(valueAt(format.parse(text), table) ?? {}).flatMap(([name, entry]) => {
    const { data } = stdioServer.or(listedServer).safeParse(entry);
    return data ? [{ ...data, name, keys: [...table, name] }] : [];
  });
}

function isAirlock({ command, args = [] }: Server): boolean {
  const words = [command, ...args];
  return words.some(
    (word, index) => /^airlock(\.js|\.cmd)?$/.test(basename(word)) && words[index + 1] === 'mcp',
  );
}

function obstacleTo({ name, command, cwd, envFile }: Server, agent: AgentDefinition): string | undefined {
  if (name.trim() === 'airlock' || name.includes('/')) return 'its name cannot be used in rules';
  if (/^(docker|podman)(\.exe)?$/.test(basename(command)))
    return 'a container cannot start inside the sandbox';
  if (envFile) return 'the variables of its `envFile` each need an `--env`';
  if (cwd && cwd !== '.' && cwd !== agent.openFolderVariable)
    return 'its `cwd` would be taken for the workspace';
  return undefined;
}

/** Puts Airlock's words before the server's own, which keep their spelling. */
function wrap(original: string, { agent, path }: ServerFile, server: Server, launcher: string): string {
  const format = formatOf(path);
  const { name, keys, args, env, env_vars = [] } = server;
  const variables = [...Object.keys(env ?? {}), ...env_vars].flatMap((variable) => ['--env', variable]);
  const place = agent.openFolderVariable ? ['--workspace', agent.openFolderVariable] : [];
  const words = ['mcp', '--agent', agent.name, ...place, '--name', name, ...variables, '--'].map((word) =>
    JSON.stringify(word),
  );

  if (server.isList) {
    const at = format.command(original, keys)[0] + 1;
    const comma = /[\r\n]/.test(original.charAt(at)) ? ',' : ', ';
    return splice(original, [at, at], [JSON.stringify(launcher), ...words].join(', ') + comma);
  }
  let text = args ? original : format.addArgs(original, keys);
  const command = format.command(text, keys);
  words.push(text.slice(...command));
  text = splice(text, command, JSON.stringify(launcher));
  const at = format.args(text, keys);
  const comma = args?.length ? (/[\r\n]/.test(text.charAt(at)) ? ',' : ', ') : '';
  return splice(text, [at, at], words.join(', ') + comma);
}

function unwrap(
  wrapped: string,
  format: Format,
  { keys, args = [], isList }: Server,
  wasBare: boolean,
): string {
  const ours = args.indexOf('--') + 1;
  // A list has the launcher too, so the match ends with `--` there, and otherwise with the server's own program.
  const at = isList ? format.command(wrapped, keys)[0] + 1 : format.args(wrapped, keys);
  const words = new RegExp(String.raw`^(?:\s*(?:${LITERAL})\s*,){${ours}}\s*(${LITERAL})(?:, ?)?`).exec(
    wrapped.slice(at),
  );
  if (!words?.[1])
    throw new Refusal(`${keys.join('.')} has been rewritten, so take Airlock's words out of it yourself`);
  let text = splice(wrapped, [at, at + words[0].length], '');
  if (isList) return text;
  text = splice(text, format.command(text, keys), words[1]);
  return wasBare && args.length === ours + 1 ? format.dropArgs(text, keys) : text;
}

/** A user's own settings may be a link into a repository of such files. */
function isTracked(path: string, { home }: Folders): boolean {
  const real = realpathSync(path);
  const args = ['--literal-pathspecs', 'ls-files', '-z', '--', basename(real)];
  return (askGit(dirname(real), home, args) ?? []).length > 0;
}

function planFile(plan: WrappingPlan, settings: ServerFile, root: string, folders: Folders): void {
  const { path, tables } = settings;
  const launcher = launcherOf(folders);
  const format = formatOf(path);
  const before = readText(path);
  if (before === undefined) return;
  let after = before;
  const names: string[] = [];
  for (const table of tables) {
    for (const server of serversIn(before, format, table).filter((one) => !isAirlock(one))) {
      try {
        const obstacle = obstacleTo(server, settings.agent);
        if (obstacle) throw new Refusal(obstacle);
        const text = wrap(after, settings, server, launcher);
        if ([valueAt(format.parse(text), [...server.keys, 'command'])].flat()[0] !== launcher)
          throw new Refusal('it has two entries');
        after = text;
        names.push(server.name);
        plan.wrapped.push({ path, table, bare: server.args ? [] : [server.name] });
      } catch (error) {
        plan.skipped.push(`${server.name} in ${path} is not wrapped: ${describeError(error)}.`);
      }
    }
  }
  if (names.length === 0) return;
  if (isTracked(path, folders)) {
    plan.wrapped = plan.wrapped.filter((one) => one.path !== path);
    plan.skipped.push(
      `${names.join(', ')} in ${path} ${names.length > 1 ? 'are' : 'is'} not wrapped: git tracks that file, and the entry would name a path on this machine. Add the server to your own settings for ${settings.agent.title}, and run this again.`,
    );
    return;
  }
  const warning = isBeneath(root, path) ? ' (this names a path on this machine, so do not commit it)' : '';
  plan.edits.push({ path, purpose: `Put ${names.join(', ')} behind Airlock${warning}`, before, after });
}

/**
 * Plans the edits that put the user's stdio servers behind the gate. There are none for servers that are wrapped
 * already.
 */
export function planWrapping(folders: Folders, root: string, names?: string[]): WrappingPlan {
  const plan: WrappingPlan = { edits: [], skipped: [], wrapped: [] };
  const files = [...new Set(names?.map(agentNamed) ?? agents)].flatMap((agent) =>
    agent.serverSettings(folders, root).map((settings) => ({ ...settings, agent })),
  );
  for (const settings of files) {
    try {
      planFile(plan, settings, root, folders);
    } catch (error) {
      plan.skipped.push(`The MCP servers in ${settings.path} are not wrapped: ${describeError(error)}`);
    }
  }
  return plan;
}

export function applyWrapping(folders: Folders, { edits, wrapped }: WrappingPlan): void {
  if (edits.some(({ path, before }) => readText(path) !== before))
    throw new Refusal('a file changed after these edits were shown; run the set-up again');
  wrappedServers.write(recordOf(folders), { wrapped: [...readWrapped(folders), ...wrapped] });
  for (const { path, after } of edits) writeFileAtomic.sync(path, after);
}

/** Puts back the entries that were wrapped, and names their files. A file that cannot be edited stays on record. */
export function unwrapServers(folders: Folders): { paths: string[]; problems: string[] } {
  let all: Wrapped[];
  try {
    all = readWrapped(folders);
  } catch (error) {
    // The hooks come out next, and must do so whatever happens here.
    return { paths: [], problems: [`MCP servers may still be wrapped: ${describeError(error)}`] };
  }
  const paths = new Set<string>();
  const problems = new Map<string, string>();
  for (const { path, table } of all) {
    try {
      const format = formatOf(path);
      const before = readText(path) ?? '';
      const bare = all.flatMap((one) =>
        one.path === path && String(one.table) === String(table) ? one.bare : [],
      );
      const after = serversIn(before, format, table)
        .filter(
          ({ command, args }) =>
            [commandPath(folders), launcherOf(folders)].includes(command) && args?.includes('--'),
        )
        .reduce((text, server) => unwrap(text, format, server, bare.includes(server.name)), before);
      if (after === before) continue;
      format.parse(after);
      writeFileAtomic.sync(path, after);
      paths.add(path);
    } catch (error) {
      problems.set(path, `The MCP servers in ${path} are still wrapped: ${describeError(error)}`);
    }
  }
  if (all.length > 0)
    wrappedServers.write(recordOf(folders), { wrapped: all.filter(({ path }) => problems.has(path)) });
  return { paths: [...paths], problems: [...problems.values()] };
}
