import { resolve } from 'node:path';
import { type Command, InvalidArgumentError } from 'commander';
import { ACTIONS } from '../../protocol/decision';
import { OUTCOMES, RESULTS } from '../../protocol/trace';
import { findFolders } from '../../support/folders';
import { findTraces, type FoundTrace, type Query } from '../../trace/find';
import { findWorkspace } from '../../workspace/workspace';
import { choice } from '../options';

const UNITS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

function parseTime(input: string): number {
  const text = input.trim().toUpperCase();
  const [, amount, unit = ''] = /^(\d+) ?([SMHD])$/.exec(text) ?? [];
  if (amount) return Date.now() - Number(amount) * (UNITS[unit.toLowerCase()] ?? 0);
  // A bare date is local midnight, as a time without a zone is local.
  const time = /^\d{4}-\d\d-\d\d/.test(text) ? Date.parse(text.length === 10 ? `${text}T00:00` : text) : NaN;
  if (Number.isNaN(time)) {
    throw new InvalidArgumentError('Give an age such as 90m, 2h or 7d, or a time such as 2026-03-01T09:30.');
  }
  return time;
}

export function withSessionOptions(command: Command): Command {
  return command
    .option('--session <id>', 'only this session')
    .option('--task <name>', "only this task's sessions");
}

export function withQueryOptions(command: Command): Command {
  return withSessionOptions(command)
    .option('--since <time>', 'from this time or age, such as 2026-03-01T09:30 or 2h', parseTime)
    .option('--until <time>', 'up to this time or age', parseTime)
    .option('--path <path>', 'only calls that touched this file or folder', (path) => resolve(path))
    .option('--host <host>', 'only calls that tried this host or one beneath it')
    .addOption(choice('--action <action>', 'only calls that tried this action', ACTIONS))
    .addOption(choice('--result <result>', 'only calls that ended this way', RESULTS))
    .addOption(choice('--outcome <outcome>', 'only calls with this recorded outcome or result', OUTCOMES));
}

/** Gives the options of a `trace` command and its parents, and the traces of this workspace that they select. */
export function select<Options extends object>(
  command: Command,
  overrides: Query = {},
): { options: Query & Options & { json?: boolean }; traces: FoundTrace[]; state: string; workspace: string } {
  const options = command.optsWithGlobals<Query & Options>();
  const { state, home } = findFolders();
  const workspace = findWorkspace(process.cwd(), home).root;
  return {
    options,
    workspace,
    traces: findTraces(state, workspace, { ...options, ...overrides }),
    state,
  };
}
