import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { markLines } from '../../../server/workspace/blame/line-marks';
import { History } from '../../../server/workspace/history/history';
import { applyUndoPlan, planRedo } from '../../../server/workspace/history/undo';
import { planRewind } from '../../../server/workspace/rewind/rewind';
import { readTree, useTrees, writeTree } from './trees';

const quietly = async () => {};

/** A real history over a real folder, in which an agent and a user take turns. In `files`, null deletes a name. */
export function useRewinding(tree = {}) {
  const { root, state, stage, origin } = useTrees(tree);
  const history = new History(state);
  const read = () => readTree(root);
  const withFiles = (files) =>
    Object.fromEntries(Object.entries({ ...read(), ...files }).filter(([, node]) => node !== null));
  const plan = (time) => planRewind(history.landings, { workspace: root, session: 'one', time });
  return {
    root,
    history,
    read,
    plan,
    /** Lands one call, and gives its id. */
    async agent(files, { session = 'one', ...more } = {}) {
      const from = { ...origin(session), ...more };
      await history.land(stage(withFiles(files)), from);
      return from.call;
    },
    user(files) {
      for (const [name, node] of Object.entries(files)) {
        if (node === null) rmSync(join(root, name), { recursive: true, force: true });
        else writeTree(root, { [name]: node });
      }
    },
    /** Gives a moment that all earlier landings precede, and all later ones follow. */
    async prompt() {
      const time = Date.now();
      while (Date.now() <= time) await nextTurn();
      return time;
    },
    async rewind(time) {
      const { changes, origin: from, options, summary } = await plan(time);
      if (changes.length > 0) await history.land(changes, from, options);
      return summary;
    },
    undo: (call?) => history.undo(root, call, quietly),
    redo: async (call?) => applyUndoPlan(history, await planRedo(history, root, call), quietly),
    /** For each line of a file, the call that wrote it or null. */
    async blame(name, text = read()[name]) {
      const calls = text.split('\n').slice(0, -1).fill(null);
      for (const { start, end, call } of await markLines(history, root, join(root, name), text))
        calls.fill(call, start, end);
      return calls;
    },
  };
}
