// This is the one table of lints. Its entries are in `entries/`, in a file for each section of the manual.
// `lint.ts` says what an entry holds.
import { IDLE_RULE_LINTS } from './entries/idle-rules';
import { KEY_AND_VALUE_LINTS } from './entries/keys-and-values';
import { MEANING_LINTS } from './entries/meaning';
import { PATTERN_LINTS } from './entries/patterns';
import { RULE_AND_TEST_LINTS } from './entries/rules-and-tests';
import { SETTING_LINTS } from './entries/settings';
import { YAML_LINTS } from './entries/yaml';
import type { Lint } from './lint';

export const LINTS: readonly Lint[] = [
  ...YAML_LINTS,
  ...KEY_AND_VALUE_LINTS,
  ...RULE_AND_TEST_LINTS,
  ...PATTERN_LINTS,
  ...SETTING_LINTS,
  ...MEANING_LINTS,
  ...IDLE_RULE_LINTS,
];

export function lintWithCode(code: string): Lint | undefined {
  return LINTS.find((lint) => lint.code === code);
}
