import { chmodSync, readdirSync } from 'node:fs';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { LevelDetector } from '../../../server/sandbox/level';
import { findProgram, needs, requires } from '../../support/machine';
import { useWorld } from '../../support/world';

const detectEnforcement = (state) => new LevelDetector(state).detect();

afterEach(() => vi.unstubAllEnvs());

function levelWithStub(script, folder = 'bin') {
  const world = useWorld({
    [`${folder}/bwrap`]: `#!/bin/sh\n${script}\nexec ${findProgram('bwrap')} "$@"\n`,
  });
  chmodSync(world.path(`${folder}/bwrap`), 0o755);
  vi.stubEnv('PATH', `${world.path(folder)}:${process.env.PATH}`);
  return detectEnforcement(world.airlockHome);
}

describe('the enforcement level', () => {
  requires(needs.bubblewrap());

  it('is staged where everything works, and the probe leaves nothing', () => {
    const { airlockHome } = useWorld();
    expect(detectEnforcement(airlockHome)).toEqual({ level: 'staged', problem: null });
    expect(readdirSync(airlockHome)).toEqual([]);
  });

  it('is checked, with the cause and a fix, where bubblewrap fails', () => {
    const { level, problem } = levelWithStub('echo "no way" >&2; exit 1');
    expect(level).toBe('checked');
    expect(problem.message).toBe('bubblewrap cannot make a user namespace (no way).');
    expect(problem.fix).toMatch(/bwrap|sysctl|seccomp=unconfined/);
  });

  it('tells a refused /proc by the exit status, whatever the wording', () => {
    // A container covers parts of /proc in this way, and the kernel then lets nobody inside mount a new one.
    const bwrap = findProgram('bwrap');
    const masked = `${bwrap} --unshare-user --cap-add ALL --dev-bind / / --ro-bind /dev/null /proc/version`;
    const { level, problem } = levelWithStub(
      `case "$*" in *--unshare-net*) exec ${masked} ${bwrap} "$@"; esac`,
    );
    expect(level).toBe('checked');
    expect(problem.fix).toContain('systempaths=unconfined');
  });

  it('never runs a bubblewrap from a dependency folder', () => {
    expect(levelWithStub('exit 1', 'node_modules/.bin').level).toBe('staged');
  });

  it('is lowered by AIRLOCK_LEVEL, and says so', () => {
    vi.stubEnv('AIRLOCK_LEVEL', ' Confined ');
    const { level, problem } = detectEnforcement(useWorld().airlockHome);
    expect(level).toBe('confined');
    expect(problem.fix).toContain('Unset AIRLOCK_LEVEL');
  });

  it('is never raised by AIRLOCK_LEVEL', () => {
    vi.stubEnv('AIRLOCK_LEVEL', 'staged');
    expect(levelWithStub('exit 1').level).toBe('checked');
  });

  it('names an AIRLOCK_LEVEL that is no level', () => {
    vi.stubEnv('AIRLOCK_LEVEL', 'off');
    const { level, problem } = detectEnforcement(useWorld().airlockHome);
    expect(level).toBe('staged');
    expect(problem.message).toContain('`off` is not one of');
  });
});
