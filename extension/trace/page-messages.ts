import type { traceRequests } from '../../server/protocol/trace-messages';
import type { Period, RowFilter } from '../../server/protocol/trace-panel';

export type TraceMethod = keyof typeof traceRequests;

/** A session to show, and perhaps one of its calls or its alerts. */
export interface Destination {
  session?: string;
  call?: string;
  alerts?: boolean;
}

export const TABS = ['Summary', 'Details', 'Alerts', 'Files', 'Hosts'] as const;
export type Tab = (typeof TABS)[number];

/** Where a person is in a session. */
export interface Place {
  session: string;
  filter: RowFilter;
  /** One row, or always the newest row. It is undefined until the overview has loaded. */
  choice?: number | 'newest' | null;
  tab: Tab;
  /** The part of the timeline that it is zoomed in to. */
  zoom?: Period;
}

/** What the editor keeps for the page across a reload. */
export interface PageState {
  workspace: string;
  place?: Place;
}

/** The page names no folder: the panel adds its own to each request. */
export type FromPage =
  | { type: 'ready' }
  | { type: 'request'; id: string; method: TraceMethod; params: object }
  | { type: 'rule'; rule: string | null; source: string; decided: { session: string; policy: string } }
  | { type: 'export'; session: string }
  | { type: 'undo' | 'redo'; session: string; call: string };

export type ToPage =
  | { type: 'reply'; id: string; result?: unknown; error?: string }
  /** With no destination, the page goes back to the place that it has saved. */
  | { type: 'show'; workspace: string; destination?: Destination }
  /** Traces have new events, or the daemon is back. */
  | { type: 'changed'; sessions: string[] | null; calls: string[] };
