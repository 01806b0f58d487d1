import { posix } from 'node:path';
import { type Machine, NODE } from '../machine/machine';
import { PROJECT, type Step, type Workflow } from '../workflow';

export interface StepResult {
  status: number;
  /** What the command printed, without Airlock's notes. */
  output: string;
  /** All that the model would read: output, errors, and the hooks' answers. */
  told: string;
  /** Set where the step failed, and this is the result of the command that its note advised to the agent. */
  wasAdvised?: boolean;
}

/** How the test follows an agent. */
export interface Observer {
  /** The conversation has begun, and no step has. */
  started(): Promise<void>;
  /** Step `index` is about to be taken. The one after the last is the end of the turn. */
  stepping(index: number): void;
  /** The last step is done. */
  finished(): void;
}

export type Agent = (
  machine: Machine,
  workflow: Workflow,
  observer: Observer,
  inDraft: boolean,
) => Promise<StepResult[]>;

export const START_DRAFT = [NODE, '/opt/airlock/airlock.js', 'start', '--agent', 'claude-code', '--'];

export const folderOf = ({ folder = '.' }: Workflow): string => posix.resolve(PROJECT, folder);

/** Claude Code's file tools take absolute paths. */
export function inputOf({ input }: Step): Record<string, string> {
  return input.file_path ? { ...input, file_path: posix.resolve(PROJECT, input.file_path) } : input;
}

export const withoutNotes = (text: string): string => text.replace(/^Airlock: .*\n?/gm, '');
