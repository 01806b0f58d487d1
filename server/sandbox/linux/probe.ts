import { spawnSync, type SpawnSyncReturns } from 'node:child_process';
import { chmodSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Enforcement, Problem } from '../../protocol/status';
import { describeError, errorCode, unlessMissing } from '../../support/errors';
import { oneLine } from '../../support/text';
import { ifReachable } from '../files';
import { setupEnvironment } from '../programs';
import { CONTAINER_FIX, installCommand, namespaceFix, overlayFix, SETUP_PROGRAMS } from './fixes';
import { commandArguments, JOIN_ARGUMENTS, OVERLAY_OPTIONS, SESSION_ARGUMENTS } from './namespace-arguments';
import overlayScript from './probe-overlay.sh';
import script from './probe.sh';

/** The daemon waits for a probe, so this is well under the time after which a hook takes it to hang. */
export const PROBE_TIMEOUT_MS = 8000;

/** What a probe found. The level is null where the probe did not run to its end. */
export type Probed = Enforcement | { level: null; problem: Problem };

function runProbe(bubblewrap: string, state: string): SpawnSyncReturns<string> {
  mkdirSync(state, { recursive: true, mode: 0o700 });
  const folder = mkdtempSync(join(state, 'probe-'));
  try {
    // The probe gets a process group of its own, so that a step that hangs can be ended with it.
    const ownGroup = { detached: true };
    const result = spawnSync('/bin/sh', ['-c', script], {
      ...ownGroup,
      cwd: folder,
      env: {
        ...setupEnvironment(),
        PROGRAMS: Object.keys(SETUP_PROGRAMS).join(' '),
        BWRAP: bubblewrap,
        SESSION: SESSION_ARGUMENTS.join(' '),
        JOIN: JOIN_ARGUMENTS.join(' '),
        COMMAND: commandArguments().join(' '),
        OVERLAY: OVERLAY_OPTIONS,
        OVERLAY_SCRIPT: overlayScript,
      },
      stdio: ['ignore', 'ignore', 'pipe'],
      encoding: 'utf8',
      timeout: PROBE_TIMEOUT_MS,
    });
    if (result.status === null && result.pid > 0) ifReachable(() => process.kill(-result.pid, 'SIGKILL'));
    return result;
  } finally {
    unlessMissing(() => chmodSync(join(folder, 'work', 'work'), 0o700));
    for (const name of ['incompat', 'incompat/volatile'])
      unlessMissing(() => chmodSync(join(folder, 'work', 'work', name), 0o700));
    rmSync(folder, { recursive: true, force: true });
  }
}

export function noVerdict(error: Error | undefined): Probed {
  const cause =
    errorCode(error) === 'ETIMEDOUT' ? 'timed out' : error ? `failed: ${describeError(error)}` : 'was killed';
  const fix =
    'Try again in a moment. To do without a sandbox, set AIRLOCK_LEVEL=checked and run `airlock daemon stop`.';
  return { level: null, problem: { message: `The trial of a sandbox ${cause}.`, fix } };
}

/** The level that this machine reaches, found by making a sandbox. */
export function probeLinux(bubblewrap: string | undefined, state: string): Probed {
  const checked = (problem: Problem): Enforcement => ({ level: 'checked', problem });
  if (!bubblewrap)
    return checked({ message: 'bubblewrap is not installed.', fix: installCommand('bubblewrap') });

  const { status, stderr, error } = runProbe(bubblewrap, state);
  // A shell reports a step that was killed with a status above 128.
  if (status === null || status > 128) return noVerdict(error);
  const [firstLine = ''] = stderr.trim().split('\n');
  const cause = firstLine ? ` (${oneLine(firstLine)})` : '';
  switch (status) {
    case 0:
      return { level: 'staged', problem: null };
    case 10:
      return checked({
        message: `${firstLine} is not installed.`,
        fix: installCommand(SETUP_PROGRAMS[firstLine] ?? firstLine),
      });
    case 13:
      return checked({
        message: `A sandbox cannot mount /proc${cause}.`,
        fix: CONTAINER_FIX,
      });
    case 14:
      return {
        level: 'confined',
        problem: { message: `An overlay cannot be mounted in ${state}${cause}.`, fix: overlayFix(state) },
      };
    default:
      return checked({
        message: `bubblewrap cannot make a user namespace${cause}.`,
        fix: namespaceFix(bubblewrap),
      });
  }
}
