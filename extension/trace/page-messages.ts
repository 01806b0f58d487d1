import type { traceRequests } from '../../server/protocol/trace-messages';

export type TraceMethod = keyof typeof traceRequests;

/** A session to show, and perhaps one of its calls or its alerts. */
export interface Destination {
  session?: string;
  call?: string;
  alerts?: boolean;
}

/** The page names no folder: the panel adds its own to each request. */
export type FromPage =
  | { type: 'ready' }
  | { type: 'request'; id: string; method: TraceMethod; params: object }
  | { type: 'rule'; source: string }
  | { type: 'undo' | 'redo'; session: string; call: string };

export type ToPage =
  | { type: 'reply'; id: string; result?: unknown; error?: string }
  | ({ type: 'show' } & Destination)
  /** Traces have new events, or the daemon is back. */
  | { type: 'changed'; sessions: string[] | null; calls: string[] };
