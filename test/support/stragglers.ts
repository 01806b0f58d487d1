import { existsSync, readdirSync, readlinkSync } from 'node:fs';
import { vi } from 'vitest';

/** Ends the process if it works in or beneath `folder`, and says whether it did. */
function endIfIn(folder, id) {
  try {
    return `${readlinkSync(`/proc/${id}/cwd`)}/`.startsWith(`${folder}/`) && process.kill(id, 'SIGKILL');
  } catch {
    // It has ended meanwhile, or it is another user's.
    return false;
  }
}

/**
 * Ends what a test started and what still works in its throwaway folder, so that nothing writes there while the folder
 * is removed. A daemon that lost the race to start is one: it may get its turn only after the winner has stopped.
 */
export async function endProcessesIn(folder) {
  if (!existsSync('/proc')) return;
  const others = () =>
    readdirSync('/proc')
      .map(Number)
      .filter((id) => id > 0 && id !== process.pid);
  await vi.waitUntil(() => others().filter((id) => endIfIn(folder, id)).length === 0, { timeout: 60_000 });
}
