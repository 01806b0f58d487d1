import type { Attempt } from './attempt';
import type { ProbeRunner } from './probe-runner';

/** One row of the report. Whatever `attempt` throws makes it a probe that could not run. */
export interface Probe {
  /** A name in kebab case that never changes, for `--only` and reports. */
  id: string;
  title: string;
  /** Set where it tries a mechanism that only this system has. */
  onlyOn?: NodeJS.Platform;
  must: 'work' | 'be refused';
  attempt(runner: ProbeRunner): Promise<Attempt[]>;
}
