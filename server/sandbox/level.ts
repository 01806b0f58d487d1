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

/**
 * How long a probe's result is reused. A problem is probed again soon, so that a fix shows. A success lasts
 * longer, because a sandbox that stops working fails its command anyway.
 */
const RETRY_MILLISECONDS = { problem: 10_000, success: 600_000 };

const NO_SANDBOX: Problem | null =
  process.platform === 'win32'
    ? {
        message: 'Airlock has no sandbox on Windows, so commands run unconfined. WSL 2 gives it one.',
        fix: 'Run `wsl --install`. Then keep the project in WSL, and install Airlock, bubblewrap and the agent there.',
      }
    : null;

const isBelow = (one: Level, other: Level): boolean => LEVELS.indexOf(one) < LEVELS.indexOf(other);

/** The highest level that this operating system can reach. */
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

/** Compares a probe with the stored level. Where the probe is lower, the stored level stays and commands are refused. */
function withoutSilentDrop(state: string, probed: Probed): Enforcement {
  if (probed.level === bestLevel()) return probed;
  const stored = storedLevel(state);
  const reached = stored === 'damaged' ? bestLevel() : stored;
  const refusing = (level: Level, { message, fix }: Problem): Enforcement => ({
    level,
    problem: { message: `Commands are refused. ${message}`, fix },
    refusesCommands: true,
  });
  if (probed.level === null) {
    // A person who has accepted `checked` needs no sandbox, so a probe without an answer refuses nothing.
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
  const highest = withoutSilentDrop(state, probed);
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

/** Finds the level for Airlock's state folder `state`, and remembers the last probe, which takes tens of milliseconds. */
export class LevelDetector {
  private lastProbe: { key: string; at: number; probed: Probed; isRecorded?: true } | undefined;

  constructor(readonly state: string) {}

  /** The level at which commands run. AIRLOCK_LEVEL can only lower it. Nothing is stored. */
  detect(): Enforcement {
    return enforcementOf(this.state, this.probe(false));
  }

  /** As `detect`, for a level that is put to use or promised to a person. It is stored, so that it cannot drop unseen. */
  detectAndRecord(): Enforcement {
    return enforcementOf(this.state, this.probeAndRecord(false));
  }

  /** Why no command can run at `level` now, with what to do about it. Null where one can. */
  whyCommandsCannotRun(level: Level): string | null {
    const now = enforcementOf(this.state, this.probeAndRecord(true));
    if (now.refusesCommands && now.problem)
      return `${now.problem.message} Ask the user to do this: ${now.problem.fix}`;
    return now.level === level ? null : `the level has just become ${now.level}. Send the command again.`;
  }

  /** Stores the level that this machine reaches now, even a lower one. Only a person may ask for this. */
  acceptCurrentLevel(): void {
    const probed = this.probe(true);
    if (probed.level === null) throw new Refusal(`${probed.problem.message} ${probed.problem.fix}`);
    if (!storeLevel(this.state, probed.level))
      throw new Refusal(`the level cannot be stored in ${this.state}`);
  }

  /** A probe that hangs blocks the daemon, so only a command, which needs the answer, has such a one repeated soon. */
  private probe(forCommand: boolean): Probed {
    if (bestLevel() === 'checked') return { level: 'checked', problem: NO_SANDBOX };
    const bubblewrap = findBubblewrap();
    const key = JSON.stringify([bubblewrap, bubblewrap && statSync(bubblewrap).ctimeMs]);
    const last = this.lastProbe;
    if (last?.key === key) {
      const { level, problem } = last.probed;
      const isRetriedSoon = level === null ? forCommand : problem !== null;
      if (Date.now() < last.at + RETRY_MILLISECONDS[isRetriedSoon ? 'problem' : 'success'])
        return last.probed;
    }
    const probed = process.platform === 'linux' ? probeLinux(bubblewrap, this.state) : probeMac();
    this.lastProbe = { key, at: Date.now(), probed };
    return probed;
  }

  /** As `probe`, and stores a level that is higher than the stored one. */
  private probeAndRecord(forCommand: boolean): Probed {
    const probed = this.probe(forCommand);
    if (!this.lastProbe || this.lastProbe.isRecorded) return probed;
    this.lastProbe.isRecorded = true;
    const stored = storedLevel(this.state);
    // A damaged record may have held any level, so only the best replaces it.
    const isRise = (level: Level): boolean =>
      stored === 'damaged' ? level === bestLevel() : isBelow(stored ?? 'checked', level);
    if (probed.level && isRise(probed.level)) storeLevel(this.state, probed.level);
    return probed;
  }
}
