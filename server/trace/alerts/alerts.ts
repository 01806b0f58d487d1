// Derives alerts from the events that the store writes. Each recent session has a watch, which remembers a little of
// what came before. A watch that was lost, as in a restart, is made again from the end of the trace.
import { LRUCache } from 'lru-cache';
import { oneLine } from '../../support/text';
import { kindOf } from '../../trace-view/event-kinds';
import type { Entry } from '../chain';
import { callOf } from '../fold';
import { KnownHosts } from './known-hosts';
import { type Alert, SessionWatch } from './session-watch';
import { hostOf } from '../../protocol/words/targets';
import { readEvents, type TraceFiles } from '../trace-files';

const SILENCE_MINUTES = 5;
/** How much of a trace is read again when its session is first seen, as after a restart. */
const REPLAY_BYTES = 128 * 1024;

export class Alerts {
  private readonly watches = new LRUCache<string, SessionWatch>({ max: 64 });
  private readonly silences = new Map<string, NodeJS.Timeout>();
  private readonly hosts: KnownHosts;

  /** `raiseLater` gets the alerts that no event brings about. */
  constructor(
    state: string,
    private readonly raiseLater: (workspace: string, session: string, alert: Alert) => void,
  ) {
    this.hosts = new KnownHosts(state);
  }

  /** Returns the alerts about an entry that was just written at the byte offset `from`. */
  about(files: TraceFiles, entry: Entry, from: number): Alert[] {
    const watch = this.watches.get(files.folder) ?? this.replay(files, entry.workspace, from);
    this.watches.set(files.folder, watch);
    const alerts = entry.events.flatMap((event) => watch.see(event, Date.parse(entry.time)));
    this.listenForSilence(files.folder, entry, watch);
    return [...alerts, ...this.newHosts(entry)];
  }

  close(): void {
    for (const timer of this.silences.values()) clearTimeout(timer);
    this.silences.clear();
  }

  private replay(files: TraceFiles, workspace: string, to: number): SessionWatch {
    const watch = new SessionWatch(workspace);
    for (const event of readEvents(files.events, Math.max(0, to - REPLAY_BYTES), to)) {
      watch.see(event, Date.parse(event.time));
    }
    return watch;
  }

  private newHosts({ workspace, events }: Entry): Alert[] {
    const callers = new Map<string, string>();
    for (const event of events) {
      const call = callOf(event);
      for (const touch of kindOf(event).touches?.(event) ?? []) {
        const host = hostOf(touch);
        if (host && call !== null) callers.set(host, call);
      }
    }
    return this.hosts.learn(workspace, [...callers.keys()]).map((host) => ({
      type: 'alert',
      kind: 'new-host',
      message: `${oneLine(host)} was tried for the first time in this workspace.`,
      calls: [callers.get(host) ?? []].flat(),
      subject: host,
    }));
  }

  /** An idle agent is silent too. Only one that owes the result of an edit is known to have stopped reporting. */
  private listenForSilence(folder: string, { workspace, session }: Entry, watch: SessionWatch): void {
    clearTimeout(this.silences.get(folder));
    this.silences.delete(folder);
    const call = watch.unconfirmed;
    if (call === null) return;
    const message = `The agent was cleared to edit a file, and has reported nothing for ${SILENCE_MINUTES} minutes. It may have crashed, or its hooks may be off.`;
    const timer = setTimeout(() => {
      watch.unconfirmed = null;
      this.silences.delete(folder);
      this.raiseLater(workspace, session, { type: 'alert', kind: 'silent-agent', message, calls: [call] });
    }, SILENCE_MINUTES * 60_000);
    this.silences.set(folder, timer.unref());
  }
}
