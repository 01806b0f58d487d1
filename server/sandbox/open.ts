import type { Level } from '../protocol/decision';
import { Refusal } from '../support/errors';
import type { HostKnowledge } from './host-knowledge';
import { HostSandbox } from './host/host-sandbox';
import { LinuxSandbox } from './linux/linux-sandbox';
import { SeatbeltSandbox } from './macos/seatbelt-sandbox';
import type { Sandbox, SandboxOptions } from './sandbox';

export { clearStaleSandboxes } from './linux/stale-sandboxes';

/** Makes the sandbox for a level. Its processes start only with its first command. */
export function openSandbox(level: Level, options: SandboxOptions, knowledge: HostKnowledge): Sandbox {
  if (level === 'checked') return new HostSandbox(options);
  if (process.platform === 'linux') return new LinuxSandbox(level, options, knowledge);
  if (process.platform === 'darwin' && level === 'confined')
    return new SeatbeltSandbox(options, { knowledge });
  throw new Refusal(`Commands cannot run at level ${level} here. Set AIRLOCK_LEVEL=checked.`);
}
