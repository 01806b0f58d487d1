import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { traceFiles } from '../../../server/trace/trace-files';
import { TraceStore } from '../../../server/trace/trace-store';
import { events, traceSettings } from './events';

export { events, POLICY } from './events';

export function useFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'airlock-trace-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** A store that closes with the running test. `add` appends to session `s1`. */
export function useStore({ state = useFolder(), workspace = '/work/shop', ...more } = {}) {
  const settings = traceSettings(more);
  const store = new TraceStore(state, () => settings);
  onTestFinished(() => store.close());
  return {
    store,
    state,
    workspace,
    settings,
    files: traceFiles(state, workspace, 's1'),
    add: (...list) => store.append(workspace, 's1', ...list.flat()),
    start: (session = 's1', identity = {}) =>
      store.append(workspace, session, events.session(session, workspace, identity)),
  };
}
