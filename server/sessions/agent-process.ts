import { SESSION_VARIABLE } from '../protocol/transport/endpoint';
import { describeProcess, type ProcessFacts, processWords } from '../sandbox/processes';

/** Programs that agents put between themselves and a hook, and that end with it. */
const WRAPPERS =
  /^((ba|da|z|k|mk|a|c|tc|fi)?sh|busybox|pwsh|nu|env|timeout|time|nice|sudo|airlock.*|np[mx]( .*)?)$/;
const MAX_WRAPPERS = 8;
/** Node cannot wait for a process that is not its child, so it looks this often. */
const RECHECK_MS = 500;

/** Finds the agent's process, given that of a hook which it ran. This works on Linux only. */
export function agentBehind(hook: number): ProcessFacts | undefined {
  // In another process namespace, the number means something else.
  if (!processWords(hook, 'cmdline').some((word) => /(^|\/airlock-)hook$/.test(word))) return undefined;
  let current = describeProcess(hook);
  for (let step = 0; current && current.parent > 1 && step < MAX_WRAPPERS; step++) {
    current = describeProcess(current.parent);
    if (current && !WRAPPERS.test(current.name)) return current;
  }
  return undefined;
}

/** Reads the session token from the agent's own process, since some agents do not pass their variables on to hooks. */
export function sessionTokenOf({ pid }: ProcessFacts): string | undefined {
  const start = `${SESSION_VARIABLE}=`;
  const entry = processWords(pid, 'environ').find((word) => word.startsWith(start));
  return entry?.slice(start.length).trim() || undefined;
}

export function isAlive({ pid, identity }: Pick<ProcessFacts, 'pid' | 'identity'>): boolean {
  return describeProcess(pid)?.identity === identity;
}

/** Calls `gone` once the process has ended. Returns a way to stop watching. */
export function watchProcess(
  { pid, identity }: Pick<ProcessFacts, 'pid' | 'identity'>,
  gone: () => void,
): () => void {
  const timer = setInterval(() => {
    if (isAlive({ pid, identity })) return;
    clearInterval(timer);
    gone();
  }, RECHECK_MS).unref();
  return () => clearInterval(timer);
}
