// Says which landing wrote each line of a file. It replays the file's changes in the history, oldest first. Whatever
// differs between one change's result and the next one's start was somebody else's doing. It knows nothing of tools,
// so an edit, a command and a whole turn's work are all alike to it.
import { LRUCache } from 'lru-cache';
import { yieldToEventLoop } from '../../support/event-loop';
import { KeyedMutex } from '../../support/keyed-mutex';
import type { Change } from '../files/change-set';
import type { Landed, Landings } from '../history/landings';
import { type Author, AuthoredText } from './authored-text';
import { renamedByLanding, renamedByOthers } from './renames';
import { storedLines } from './stored-lines';

/** Only this many of a file's latest changes are replayed. */
const MOST_REPLAYED = 2000;
const MOST_RENAMES = 20;
const MOVES_CHECKOUT = /[\\/]\.git[\\/](.*[\\/])?(HEAD|stash)$/;

interface Step {
  landed: Landed;
  change: Change;
}

/** Lists the changes that led to the file at `path`, which has these lines after `landings`, under any of its names. */
function stepsTo(landings: Landed[], path: string, lines: string[], renames = MOST_RENAMES): Step[] {
  const steps = landings.flatMap((landed) => {
    const change = landed.changes.find((one) => one.path === path);
    return change ? [{ landed, change }] : [];
  });
  const [first] = steps;
  if (renames === 0) return steps;
  const earlier = first ? landings.slice(0, landings.indexOf(first.landed)) : landings;
  const firstLines = first ? (storedLines(path, first.change.before ?? first.change.after) ?? []) : lines;
  if (!first || first.change.before) {
    const from = renamedByOthers(earlier, path, firstLines);
    return from ? [...stepsTo(earlier, from, firstLines, renames - 1), ...steps] : steps;
  }
  const from = renamedByLanding(first.landed, path, firstLines);
  if (!from) return steps;
  const renamed = { ...first, change: { ...first.change, before: from.before } };
  return [...stepsTo(earlier, from.path, firstLines, renames - 1), renamed, ...steps.slice(1)];
}

export class Blame {
  /** An editor asks at each keystroke, so each file's replay is kept, and only continued. */
  private readonly replays = new LRUCache<string, { ids: string[]; text: AuthoredText }>({ max: 8 });
  private readonly turns = new KeyedMutex<string>();

  constructor(private readonly landings: Landings) {}

  /** Gives the author of each of `lines`, which are what the file at `path` holds now, on disk or in an editor. */
  authorsOf(workspace: string, path: string, lines: string[]): Promise<Author[]> {
    return this.turns.runExclusive(path, async () => {
      const steps = stepsTo(this.landings.of(workspace), path, lines).slice(-MOST_REPLAYED);
      if (steps.length === 0) return lines.map(() => null);
      const ids = steps.map(({ landed, change }) => landed.id + change.path);
      const kept = this.replays.get(path);
      const { ids: done, text } = kept?.ids.every((id, index) => id === ids[index])
        ? kept
        : { ids: [], text: new AuthoredText() };
      this.replays.delete(path);
      for (const step of steps.slice(done.length)) {
        await yieldToEventLoop();
        this.replay(text, step);
      }
      this.replays.set(path, { ids, text });
      return text.authorsOf(lines);
    });
  }

  private replay(text: AuthoredText, { landed, change: { path, before, after } }: Step): void {
    const [old, fresh] = [storedLines(path, before), storedLines(path, after)];
    if (old) text.found(old);
    if (!fresh) return;
    if (landed.undoes ?? landed.redoes) return text.restored(fresh);
    // Without the old text, every line would look like the agent's.
    if (!old || landed.doubt === 'unclaimed') return text.found(fresh);
    text.written(fresh, { landed, path }, () =>
      this.landings.allChanges(landed).some((change) => MOVES_CHECKOUT.test(change.path)),
    );
  }
}
