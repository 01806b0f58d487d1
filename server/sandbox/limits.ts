import type { Limits } from '../protocol/sandbox-plan';
import type { Command } from './sandbox';

/** The longest delay that Node's timers take, in milliseconds. A longer one fires at once. */
export const LONGEST_TIMER = 2 ** 31 - 1;

function inUnits(amount: number, units: [string, number][]): string {
  const [name, size] = units.find(([, unit]) => amount >= unit) ?? units.at(-1) ?? ['', 1];
  return `${Number((amount / size).toFixed(1))}${name}`;
}

const bytes = (amount: number): string =>
  inUnits(amount, [
    ['GiB', 2 ** 30],
    ['MiB', 2 ** 20],
    ['KiB', 2 ** 10],
    [' bytes', 1],
  ]);
const duration = (amount: number): string =>
  inUnits(amount, [
    ['h', 3_600_000],
    ['m', 60_000],
    ['s', 1000],
    ['ms', 1],
  ]);

/** Words a limit for the agent, such as "its memory limit of 4GiB (sandbox.limits.memory)". */
export function describeLimit(name: keyof Limits, limits: Limits): string {
  const format = { time: duration, cpu: duration, memory: bytes, disk: bytes, output: bytes };
  const limit =
    name === 'processes'
      ? `limit of ${limits.processes.toLocaleString('en')} processes`
      : `${name === 'cpu' ? 'CPU' : name} limit of ${format[name](limits[name])}`;
  return `its ${limit} (sandbox.limits.${name})`;
}

/** Tells the agent why its command was killed. No policy can raise a time limit that came with the call. */
export function describeStop(name: keyof Limits, { plan, hasCallersTimeout }: Command): string {
  return name === 'time' && hasCallersTimeout
    ? `The command was stopped at this call's timeout of ${duration(plan.limits.time)}. Give the call a longer timeout, or run the command in the background.`
    : `The command was stopped at ${describeLimit(name, plan.limits)}.`;
}

export const isStopNote = (note: string): boolean => note.startsWith('The command was stopped at ');

/** Tells the agent why the processes that outlived an earlier command were killed. */
export function describeLaterStop(name: keyof Limits, limits: Limits): string {
  return `What an earlier command left running was stopped at ${describeLimit(name, limits)}.`;
}

export const SURVIVORS_NOTE =
  'Processes that the command started are still running, and will until the session ends. Their further output is dropped.';
