// Finds the level by making a sandbox, and never lowers it by itself. The highest level that was reached is
// stored. While a probe reaches less, or gives no verdict, the level stays and commands are refused, until the
// cause is mended or a person accepts the lower level.
import { spawnSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { type Level, LEVELS } from '../protocol/decision';
import type { Enforcement, Problem } from '../protocol/status';
import { Refusal } from '../support/errors';
import { oneLine } from '../support/text';
import { storedLevel, storeLevel } from './level-record';
import { noVerdict, type Probed, probeLinux, PROBE_TIMEOUT_MS } from './linux/probe';
import { runtimeProblem } from './macos/runtime';
import { findBubblewrap } from './programs';

/** A fix shows soon. A mechanism that stops working fails its command, so success is trusted for longer. */
const RETRY_MILLISECONDS = { problem: 10_000, success: 600_000 };

let last: { key: string; at: number; probed: Probed; isHeld?: true } | undefined;

const isBelow = (one: Level, other: Level): boolean => LEVELS.indexOf(one) < LEVELS.indexOf(other);

/** The most that this kind of system can reach. */
function bestLevel(): Level {
  return process.platform === 'linux' ? 'staged' : process.platform === 'darwin' ? 'confined' : 'checked';
}

function probeMac(): Probed {
  const problem = runtimeProblem();
  if (problem) return { level: 'checked', problem };
  const { status, error } = spawnSync(
    '/usr/bin/sandbox-exec',
    ['-p', '(version 1)(allow default)', '/usr/bin/true'],
    { timeout: PROBE_TIMEOUT_MS },
  );
  if (status === null) return noVerdict(error);
  if (status === 0) return { level: 'confined', problem: null };
  const fix =
    'Run `airlock daemon stop`, then `airlock daemon start` from a terminal that is not itself in a sandbox.';
  return { level: 'checked', problem: { message: 'sandbox-exec cannot start a sandbox.', fix } };
}

/** A probe that hangs holds everything up, so only a command, which needs the verdict, has it repeated soon. */
function probe(state: string, forCommand: boolean): Probed {
  if (bestLevel() === 'checked') return { level: 'checked', problem: null };
  const bubblewrap = findBubblewrap();
  const key = JSON.stringify([state, bubblewrap, bubblewrap && statSync(bubblewrap).ctimeMs]);
  if (last?.key === key) {
    const { level, problem } = last.probed;
    const isRetriedSoon = level === null ? forCommand : problem !== null;
    if (Date.now() < last.at + RETRY_MILLISECONDS[isRetriedSoon ? 'problem' : 'success']) return last.probed;
  }
  const probed = process.platform === 'linux' ? probeLinux(bubblewrap, state) : probeMac();
  last = { key, at: Date.now(), probed };
  return probed;
}

/** As `probe`, and stores a level that is higher than the stored one. */
function probeAndHold(state: string, forCommand: boolean): Probed {
  const probed = probe(state, forCommand);
  if (!last || last.isHeld) return probed;
  last.isHeld = true;
  const stored = storedLevel(state);
  // A damaged record may have held any level, so only the best replaces it.
  const isRise = (level: Level): boolean =>
    stored === 'damaged' ? level === bestLevel() : isBelow(stored ?? 'checked', level);
  if (probed.level && isRise(probed.level)) storeLevel(state, probed.level);
  return probed;
}

function heldLevel(state: string, probed: Probed): Enforcement {
  if (probed.level === bestLevel()) return probed;
  const stored = storedLevel(state);
  const reached = stored === 'damaged' ? bestLevel() : stored;
  const refusing = (level: Level, { message, fix }: Problem): Enforcement => ({
    level,
    problem: { message: `Commands are refused. ${message}`, fix },
    refusesCommands: true,
  });
  if (probed.level === null) {
    // One who has accepted `checked` needs no sandbox, and so no verdict.
    return reached === 'checked'
      ? { level: reached, problem: probed.problem }
      : refusing(reached ?? bestLevel(), probed.problem);
  }
  if (!reached || !probed.problem || !isBelow(probed.level, reached)) return probed;
  return refusing(reached, {
    message: `This machine has run them at level ${reached}, but now: ${probed.problem.message}`,
    fix: `${probed.problem.fix} Or accept level ${probed.level}, with \`airlock doctor --accept-level\`.`,
  });
}

function enforcementOf(state: string, probed: Probed): Enforcement {
  const highest = heldLevel(state, probed);
  const wanted = process.env.AIRLOCK_LEVEL?.trim().toLowerCase();
  if (!wanted) return highest;

  const level = LEVELS.find((name) => name === wanted);
  const fix = 'Unset AIRLOCK_LEVEL, then run `airlock daemon stop`.';
  if (!level) {
    const message = `AIRLOCK_LEVEL is ignored: \`${oneLine(wanted)}\` is not one of ${LEVELS.join(', ')}.`;
    return { ...highest, problem: highest.problem ?? { message, fix } };
  }
  if (!isBelow(level, highest.level)) return highest;
  if (isBelow(probed.level ?? 'checked', level)) return { ...highest, level };
  return { level, problem: { message: `AIRLOCK_LEVEL holds the level at ${level}.`, fix } };
}

/** The level at which commands run, with Airlock's state in `state`. AIRLOCK_LEVEL can only lower it. */
export function detectEnforcement(state: string): Enforcement {
  return enforcementOf(state, probe(state, false));
}

/** As `detectEnforcement`, for a level that is put to use or promised to a person, and so must not drop. */
export function holdEnforcement(state: string): Enforcement {
  return enforcementOf(state, probeAndHold(state, false));
}

/** Why no command can run at `level` now, with what to do about it; null where one can. */
export function levelFault(state: string, level: Level): string | null {
  const now = enforcementOf(state, probeAndHold(state, true));
  if (now.refusesCommands && now.problem)
    return `${now.problem.message} Ask the user to do this: ${now.problem.fix}`;
  return now.level === level ? null : `the level has just become ${now.level}. Send the command again.`;
}

/** A person's yes to the level that this machine reaches now. */
export function acceptLevel(state: string): void {
  const probed = probe(state, true);
  if (probed.level === null) throw new Refusal(`${probed.problem.message} ${probed.problem.fix}`);
  if (!storeLevel(state, probed.level)) throw new Refusal(`the level cannot be stored in ${state}`);
}
