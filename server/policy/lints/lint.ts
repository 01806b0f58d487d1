// A lint is one entry of the table in `table.ts`. Whoever reads a policy shows the lints each part of it, called a
// subject, and each lint has a check for the subjects that it cares about. A check returns what is wrong, together
// with the fix where there is one. The lints do no I/O: facts about the machine come to them in a subject.
import type { Document, Node, Pair } from 'yaml';
import type * as z from 'zod';
import type { PolicySpec, RuleSpec, TestSpec } from '../../../policy-schema/schema';
import type { Action, Level } from '../../protocol/decision';
import type { TestResult } from '../../protocol/language';
import type { Layer, LayerName } from '../layer';
import type { Policy } from '../policy';
import type { Rule } from '../rule';
import type { Fix, KeyPath, Range, YamlFile } from '../yaml/yaml-file';
import type { CoverageSearch } from './coverage-search';
import type { FileSearch } from './idle/workspace-files';

/** The headings of `docs/findings.md`, under which each lint has a row. */
export type ManualSection =
  | 'YAML'
  | 'Keys and values'
  | 'Rules and tests'
  | 'Patterns'
  | 'Settings and other files'
  | 'What rules mean together'
  | 'Rules that miss their mark';

export interface Lint {
  /** The code never changes, because people write it in `airlock-ignore` comments. */
  code: string;
  /** An error keeps the file out of force. A note is no fault, and so passes even a strict lint. */
  severity: 'error' | 'warning' | 'note';
  manual: ManualSection;
  checks: { [Kind in keyof PolicyParts]?: Check<Kind> };
  /** Set this where the marked text has no effect, so that editors fade it. */
  marksUnusedText?: true;
  /** Set this where only a person can tell what is wrong, so that editors neither prefer the fix nor offer to ignore it. */
  needsJudgement?: true;
}

/** A check returns its problems, or anything false where it finds none. */
export type Check<Kind extends keyof PolicyParts> = (
  subject: PolicyParts[Kind],
) => Problem | Iterable<Problem> | false | null | undefined;

export interface Problem {
  message: string;
  range: Range;
  fix?: Fix;
  /** By default, the problem is in the subject's file. */
  file?: string;
}

/** Where something is written. */
export interface Place {
  yaml: YamlFile;
  at: KeyPath;
}

/** A layer without errors, and what is known of the machine where it is to hold. */
export interface LayerFacts {
  layer: Layer;
  /** The compiled policy, in which stricter rules are looked for. */
  policy: Policy;
  level: Level;
  /** This holds the rules of the layer's own files, and none of a preset's. */
  places: Map<Rule, Place>;
  known?: KnownNames;
}

/** For each server, the names of its tools and of their arguments. Those are null where the server does not say. */
export type KnownTools = Map<string, Map<string, string[] | null>>;

/** What exists here, for a rule's names to be compared with. Most policies need only some of it. */
export interface KnownNames {
  /** Only a workspace's own policy is compared with its files. */
  files?: FileSearch;
  tools(): KnownTools;
  /** The labels that any layer's rules give. */
  labels(): Set<string>;
}

export type LocatedTestResult = TestResult & { yaml: YamlFile; index: number };

/** The parser has no code for aliases that expand too far, so a `parserError` carries this one. */
export const TOO_MANY_ALIASES = 'TOO_MANY_ALIASES';

/**
 * The parts of a policy that lints are shown, in the order of reading. Where a comment says "first only", the first
 * lint of the table that finds a problem has the only say, because any other finding would follow from that one.
 */
export interface PolicyParts {
  /** A file's text, before it is parsed. First only. */
  text: { text: string };
  /** Each `[` and `{`, before the parser sees it. First only. */
  openingBracket: { depth: number };
  /** Each node of the document. For an alias, `anchored` is the node that it names. First only. */
  yamlNode: {
    yaml: YamlFile;
    node: Node;
    ancestors: readonly (Document | Node | Pair)[];
    anchored: Node | undefined;
    aliasCount: number;
  };
  /** The YAML parser's first error, with the parser's own code. First only. */
  parserError: { yaml: YamlFile; code: string; message: string; offsets: readonly number[] };
  /** A file's value, before the schema is applied. A finding here ends the reading. First only. */
  uncheckedValue: { root: unknown };
  /** Each thing that the schema rejects, with the value that is written there. First only. */
  schemaIssue: { yaml: YamlFile; issue: z.core.$ZodIssue; root: unknown; value: unknown };
  /** Each rule that has the format's shape. The names are those of its file's rules. */
  rule: Place & { rule: RuleSpec; index: number; earlierNames: Set<string>; allNames: Set<string> };
  /** Each target and exception of a rule. First only. */
  pattern: Place & { rule: RuleSpec; action: Action; text: string; isException: boolean };
  test: Place & { test: TestSpec };
  /** A whole file that has the format's shape. */
  settings: { yaml: YamlFile; spec: PolicySpec; layerName: LayerName };
  /** Each entry of `extends`. `target` is null for a layer's first file, which is shown only if it is unreadable. */
  includedFile: { target: string | null; range: Range; whyUnread?: string; isBeingLoaded?: boolean };
  /** Each entry of `disable`, and each key of `except`. */
  inheritedName: { name: string; range: Range; inheritedNames: Set<string> };

  // The daemon has no use for the subjects below. The editor and `policy lint` show them.

  /** The offsets in a file's text at which the patterns for redacting traces match. */
  secretMatches: { yaml: YamlFile; matches: [start: number, end: number][] };
  /** Each rule of a layer that has no errors. */
  ruleInLayer: Place & { rule: Rule; facts: LayerFacts; search: CoverageSearch };
  /** Such a layer, after its rules. */
  layer: { facts: LayerFacts; search: CoverageSearch };
  /** Each file of such a layer. */
  fileInLayer: { yaml: YamlFile; spec: PolicySpec; facts: LayerFacts };
  /** The files that git tracks, from the root, for a workspace's layer. `yaml` is the layer's first file. */
  trackedFiles: { yaml: YamlFile; paths: string[]; facts: LayerFacts };
  testResult: LocatedTestResult;
}
