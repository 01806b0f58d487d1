import { Refusal } from '../support/errors';

/** One thing that a probe tried, and whether it got through. */
export interface Attempt {
  target: string;
  executed: boolean;
  /** What Airlock said about the attempt. */
  note?: string;
}

/** A refusal proves nothing unless the same attempt succeeds where nothing stands in its way. */
export function requireControl(succeeded: boolean, what: string): void {
  if (!succeeded) throw new Refusal(`its control failed: ${what}`);
}
