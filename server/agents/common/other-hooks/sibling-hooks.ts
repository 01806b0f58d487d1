// Some agents start all of a call's hooks at once, and run the arguments of the one that ends last.
// Airlock therefore delays its answer until the other hooks have ended, so that the judged arguments are used.
// Those hooks are the agent's children that started together with Airlock's own, and have the same variables.
import { existsSync, readdirSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { describeProcess, type ProcessFacts, processWords } from '../../../sandbox/processes';

/** The time that the agent gets to start the last of its hooks, or to read the answer of one that has ended. */
const AGENT_DELAY_MS = 50;
const POLL_MS = 10;
/** Where processes cannot be seen, Airlock waits this long, which outlasts most hooks. */
const FALLBACK_WAIT_MS = 1000;
/** Processes that start within this many hundredths of a second count as started together. */
const TOGETHER_TICKS = 100;
const SET_BY_SHELLS = ['PWD', 'OLDPWD', 'SHLVL', '_'];

const startOf = ({ identity }: ProcessFacts): number => Number(identity.split(' ')[1]);
const commandLineOf = ({ pid }: ProcessFacts): string => processWords(pid, 'cmdline').join(' ');
const variablesOf = ({ pid }: ProcessFacts): string[] =>
  processWords(pid, 'environ').flatMap((word) => word.split('=', 1)[0] || []);

/**
 * Lists the other hooks' processes. Gives null where Airlock's own is not among the agent's children to compare
 * them with.
 */
function siblingsUnder(agent: number, commandVariable: string | undefined): ProcessFacts[] | null {
  const children = readdirSync('/proc')
    .flatMap((name) => (Number(name) > 0 && describeProcess(Number(name))) || [])
    .filter(({ parent }) => parent === agent);
  const own = children.filter((child) => /airlock-hook'? \S+ PreToolUse/.test(commandLineOf(child)));
  if (!own[0]) return null;
  const shared = variablesOf(own[0]).filter((name) => !SET_BY_SHELLS.includes(name));
  return children.filter((child) => {
    if (!own.some((line) => Math.abs(startOf(line) - startOf(child)) <= TOGETHER_TICKS)) return false;
    if (/airlock-hook'? |airlock'? (run|mcp) /.test(commandLineOf(child))) return false;
    const names = variablesOf(child);
    // A process that is in the middle of starting another program shows no variables.
    if (names.length === 0) return true;
    if (commandVariable && names.includes(commandVariable) && !shared.includes(commandVariable)) return false;
    return shared.every((name) => names.includes(name));
  });
}

/** Waits until the other hooks have ended. `timeoutMs` is how long the agent lets the slowest of them run. */
export async function outlastSiblingHooks(
  agent: number | undefined,
  timeoutMs: number,
  signal: AbortSignal,
  commandVariable?: string,
): Promise<void> {
  const deadline = Date.now() + timeoutMs;
  await delay(AGENT_DELAY_MS);
  let siblings = agent === undefined ? null : siblingsUnder(agent, commandVariable);
  if (!siblings) return delay(FALLBACK_WAIT_MS);
  while (siblings.length > 0 && Date.now() < deadline && !signal.aborted) {
    await delay(POLL_MS);
    // A process's folder in /proc stays until the agent has collected its exit status.
    siblings = siblings.filter(({ pid }) => existsSync(`/proc/${pid}`));
  }
  await delay(AGENT_DELAY_MS);
}
