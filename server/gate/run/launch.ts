import type { RunningCommand } from '../../sandbox/sandbox';
import type { ChangeSet } from '../../workspace/files/change-set';
import type { StartOptions } from './running-process';

/** How a caller starts a command, and hears of it. */
export interface Launch extends Omit<
  StartOptions,
  'finalFolderFile' | 'passedVariables' | 'brokers' | 'waited'
> {
  /** The review of its changes ends once the caller has stopped waiting. */
  withdraws?: boolean;
  /** Connects the command's streams to its caller. */
  started(command: Omit<RunningCommand, 'result'>): void;
  /** Is called once its output has ended, before its changes are judged. */
  stopped(): void;
  /** Is called with what it wrote, once that has been through the gate. */
  wrote?(changes: ChangeSet): void;
}
