// A hook cannot run a command itself. It admits the command and gets a run ticket, which it puts into the line that
// the agent's shell runs: `airlock run --ticket`. The ticket is good for that one command, once.
import { randomBytes } from 'node:crypto';
import { SPENT_TICKET } from '../../protocol/run';
import { Refusal } from '../../support/errors';
import { logError } from '../../support/log';
import type { AdmittedCommand } from '../kinds/command';

/** It is long because an agent may ask its user for permission between the hook and the command. */
export const TICKET_VALID_MS = 3_600_000;

export interface RunTicket {
  admitted: AdmittedCommand;
  /** The agent's own ids, where its shell may come for the command without the ticket. */
  origin?: { conversation: string; call: string | undefined };
  timeout?: number;
  background?: boolean;
  /** Set where the agent ends a command after this many milliseconds of silence, and keeps no folder for it. */
  patience?: number;
  /**
   * Set where the model gets control back while a command still runs, and need never look again. What became of
   * the changes then stays as news, until `drop` says that the model has had the command's last output.
   */
  holdsNews?: (drop: () => void) => void;
  /**
   * Set where a person watches the command in the agent's window. It is asked while the review that opened at `opened`
   * waits, and tells whether they have interrupted the call there, which withdraws that review.
   */
  isInterrupted?: (opened: number) => boolean;
}

export class RunTickets {
  private readonly open = new Map<string, { command: RunTicket; expiry: NodeJS.Timeout }>();

  issue(command: RunTicket): string {
    const ticket = randomBytes(16).toString('hex');
    const { call } = command.admitted;
    const expire = (): void => {
      this.open.delete(ticket);
      call
        .record(call.outcome('failed', 'the agent did not run it'))
        .catch((error: unknown) => logError(error, call.id));
    };
    this.open.set(ticket, { command, expiry: setTimeout(expire, TICKET_VALID_MS).unref() });
    return ticket;
  }

  /** Gives undefined once the ticket has been used. */
  peek(ticket: string): RunTicket | undefined {
    return this.open.get(ticket)?.command;
  }

  /** Gives the tickets that are still good, the oldest first. */
  unused(): [string, RunTicket][] {
    return [...this.open].map(([ticket, { command }]) => [ticket, command]);
  }

  claim(ticket: string): RunTicket {
    const entry = this.open.get(ticket);
    if (!entry) throw new Refusal(SPENT_TICKET);
    clearTimeout(entry.expiry);
    this.open.delete(ticket);
    return entry.command;
  }
}
