import type { Level } from '../protocol/decision';
import { Refusal } from '../support/errors';
import { HostSandbox } from './host/host-sandbox';
import { LinuxSandbox } from './linux/linux-sandbox';
import { SeatbeltSandbox } from './macos/seatbelt-sandbox';
import type { Sandbox, SandboxOptions } from './sandbox';

export { clearStaleSandboxes } from './linux/leftovers';

/** Starts nothing: a sandbox's processes start with its first command. */
export function openSandbox(level: Level, options: SandboxOptions): Sandbox {
  if (level === 'checked') return new HostSandbox(options);
  if (process.platform === 'linux') return new LinuxSandbox(level, options);
  if (process.platform === 'darwin' && level === 'confined') return new SeatbeltSandbox(options);
  throw new Refusal(`Commands cannot run at level ${level} here. Set AIRLOCK_LEVEL=checked.`);
}
