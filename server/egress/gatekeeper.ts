import type { Connection } from '../protocol/trace';
import type { Destination } from './destination';

export type Traffic = Pick<Connection, 'address' | 'status' | 'sent' | 'received'>;

/** Who wants to reach what. */
export interface ConnectionRequest {
  destination: Destination;
  /** The password that came with it, which tells one command of a session from another. */
  token: string | null;
  /** Null for a bare connection. The URL has no query. */
  request: { method: string; url: string } | null;
}

/** A connection or request that waits for the gate. */
export interface Attempt extends ConnectionRequest {
  /** Aborts when the client stops waiting. */
  departure(): AbortSignal;
  /** Looks the name up, once. It is empty where only the user's own proxy can. */
  resolve(): Promise<string[]>;
  traffic(): Traffic;
  /** Closes it, whatever its state. */
  cut(): void;
}

export interface Secret {
  placeholder: string;
  value: string;
  /** Whether this very request may carry the value. Otherwise it is only kept out of the response. */
  isDue: boolean;
}

export interface ConnectionPermit {
  /** Those that were checked. Nothing else may be dialled. */
  addresses: string[];
  secrets: Secret[];
  /** Says that it is over. Only the first call counts. */
  end(problem?: ConnectionDenial): void;
}

/** Why something does not go ahead, and the HTTP status that says so. */
export class ConnectionDenial extends Error {
  constructor(
    readonly status: 400 | 403 | 408 | 429 | 431 | 502 | 503,
    message: string,
  ) {
    super(message);
  }
}

/** The proxy's view of the gate. */
export interface Gatekeeper {
  /** Whether this destination can only be judged request by request. */
  inspects(wish: ConnectionRequest): boolean;
  /** The name of a rule on methods that reaches this destination only because it names no port. */
  strayRule(wish: ConnectionRequest): string | undefined;
  /** Rejects with a `Stop`, which is on record by then. */
  admit(attempt: Attempt): Promise<ConnectionPermit>;
  /** Records what the proxy will not carry whatever the rules say, and words the refusal. */
  refuse(wish: ConnectionRequest, why: string): ConnectionDenial;
}
