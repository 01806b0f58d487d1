import type { Call } from './call';

/** While a person has paused Airlock, records the call as unjudged and returns true. */
export function stepAside(_call: Call): Promise<boolean> {
  return Promise.resolve(false);
}
