import type { Connection } from '../protocol/trace';
import type { Destination } from './destination';
import type { ServeStandIn } from './stand-ins/channel';

export type Traffic = Pick<Connection, 'address' | 'status' | 'sent' | 'received'>;

/** A command's request to reach a destination. */
export interface ConnectionRequest {
  destination: Destination;
  /** The password that came with it, which tells one command of a session from another. */
  token: string | null;
  /** The HTTP request, without its query. Null for a connection whose contents the proxy does not read. */
  request: { method: string; url: string } | null;
}

/** A connection or request that waits for the gate. */
export interface Attempt extends ConnectionRequest {
  /** Aborts when the client stops waiting. */
  departure(): AbortSignal;
  /** Looks the name up, once. The list is empty where only the user's own proxy can resolve it. */
  resolve(): Promise<string[]>;
  traffic(): Traffic;
  /** Closes the connection, whatever its state. */
  cut(): void;
}

export interface Secret {
  placeholder: string;
  value: string;
  /** Whether this very request may carry the value. Otherwise it is only kept out of the response. */
  isDue: boolean;
}

export interface ConnectionPermit {
  /** The addresses that were checked against the policy. No other may be dialled. */
  addresses: string[];
  secrets: Secret[];
  /** Reports that the connection or request is over. Only the first call counts. */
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
  inspects(request: ConnectionRequest): boolean;
  /** The name of a rule on methods that reaches this destination only because it names no port. */
  strayRule(request: ConnectionRequest): string | undefined;
  /**
   * Judges a connection or request. It rejects with a `ConnectionDenial`, which has been recorded by then.
   */
  admit(attempt: Attempt): Promise<ConnectionPermit>;
  /** Records what the proxy will not carry whatever the rules say, and words the refusal. */
  refuse(request: ConnectionRequest, why: string): ConnectionDenial;
  serveStandIn: ServeStandIn;
}
