import type { Touched, TracedCall } from '../../protocol/trace';
import { hostOf, plainPath, touchesOf } from '../../protocol/words/targets';
import { isFileAction } from '../../protocol/decision';

type Entry = Touched['entries'][number];

const SHOWN = 500;

function ranked(entries: Map<string, Entry>): Touched {
  const rank = ({ denied, done }: Entry): number => (denied > 0 ? 0 : done.write || done.delete ? 1 : 2);
  const all = [...entries.values()].sort((a, b) => rank(a) - rank(b) || (a.name < b.name ? -1 : 1));
  return { entries: all.slice(0, SHOWN), more: Math.max(0, all.length - SHOWN) };
}

/** Totals the files that calls touched and the hosts that they reached. */
export class TouchTally {
  private readonly files = new Map<string, Entry>();
  private readonly hosts = new Map<string, Entry>();

  constructor(private readonly workspace: string) {}

  add(call: TracedCall): void {
    for (const touch of touchesOf(call)) {
      const { action, outcome } = touch;
      const name = isFileAction(action) ? plainPath(this.workspace, touch.target) : hostOf(touch);
      if (name === null || outcome === 'pending' || outcome === 'failed') continue;
      const entries = action === 'net' ? this.hosts : this.files;
      const entry = entries.get(name) ?? { name, done: {}, denied: 0 };
      entries.set(name, entry);
      if (outcome === 'denied') entry.denied++;
      else entry.done[action] = (entry.done[action] ?? 0) + 1;
    }
  }

  result(): { files: Touched; hosts: Touched } {
    return { files: ranked(this.files), hosts: ranked(this.hosts) };
  }
}
