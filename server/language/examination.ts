import type { LocatedTestResult } from '../policy/lints/lint';
import type { FixableFinding, Note } from '../policy/yaml/yaml-file';

/** All that the editor and `policy lint` have to say about one candidate. */
export interface Examination {
  /** These are sorted by file, and then from top to bottom. */
  findings: FixableFinding[];
  /** Notes are apart from the findings, because even a strict lint passes with them. */
  notes: Note[];
  /** This is null where errors keep the tests from running. */
  tests: LocatedTestResult[] | null;
}
