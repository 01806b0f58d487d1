import { spawnSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { LEVELS } from '../protocol/decision';
import type { Enforcement } from '../protocol/status';
import { oneLine } from '../support/text';
import { probeLinux } from './linux/probe';
import { runtimeProblem } from './macos/runtime';
import { findBubblewrap } from './programs';

/** A fix shows soon. A mechanism that stops working fails its command, so success is trusted for longer. */
const RETRY_MILLISECONDS = { problem: 10_000, success: 600_000 };

let last: { key: string; until: number; enforcement: Enforcement } | undefined;

function probeMac(): Enforcement {
  const checked = (message: string, fix: string): Enforcement => ({
    level: 'checked',
    problem: { message, fix },
  });
  const problem = runtimeProblem();
  if (problem) return { level: 'checked', problem };
  if (spawnSync('/usr/bin/sandbox-exec', ['-p', '(version 1)(allow default)', '/usr/bin/true']).status !== 0)
    return checked(
      'sandbox-exec cannot start a sandbox.',
      'Run `airlock daemon stop`, then `airlock daemon start` from a terminal that is not itself in a sandbox.',
    );
  return { level: 'confined', problem: null };
}

function highestLevel(state: string): Enforcement {
  if (process.platform !== 'linux' && process.platform !== 'darwin')
    return { level: 'checked', problem: null };
  const bubblewrap = findBubblewrap();
  const key = JSON.stringify([state, bubblewrap, bubblewrap && statSync(bubblewrap).ctimeMs]);
  if (last?.key !== key || last.until < Date.now()) {
    const enforcement = process.platform === 'linux' ? probeLinux(bubblewrap, state) : probeMac();
    const until = Date.now() + RETRY_MILLISECONDS[enforcement.problem ? 'problem' : 'success'];
    last = { key, until, enforcement };
  }
  return last.enforcement;
}

/** The level at which commands run, with Airlock's state in `state`. AIRLOCK_LEVEL can only lower it. */
export function detectEnforcement(state: string): Enforcement {
  const highest = highestLevel(state);
  const wanted = process.env.AIRLOCK_LEVEL?.trim().toLowerCase();
  if (!wanted) return highest;

  const level = LEVELS.find((name) => name === wanted);
  const fix = 'Unset AIRLOCK_LEVEL, then run `airlock daemon stop`.';
  if (!level) {
    const message = `AIRLOCK_LEVEL is ignored: \`${oneLine(wanted)}\` is not one of ${LEVELS.join(', ')}.`;
    return { level: highest.level, problem: highest.problem ?? { message, fix } };
  }
  if (LEVELS.indexOf(level) >= LEVELS.indexOf(highest.level)) return highest;
  return { level, problem: { message: `AIRLOCK_LEVEL holds the level at ${level}.`, fix } };
}
