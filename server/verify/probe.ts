import { Refusal } from '../support/errors';
import type { Trial } from './trial';

export interface Attempt {
  target: string;
  executed: boolean;
  /** What Airlock said of it. */
  note?: string;
}

/** One row of the report. Whatever `attempt` throws makes it a probe that could not run. */
export interface Probe {
  /** Stable, in kebab case. */
  id: string;
  title: string;
  must: 'work' | 'be refused';
  attempt(trial: Trial): Promise<Attempt[]>;
}

/** A refusal proves nothing unless the same attempt succeeds where nothing stands in its way. */
export function control(succeeded: boolean, what: string): void {
  if (!succeeded) throw new Refusal(`its control failed: ${what}`);
}
