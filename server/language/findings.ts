import { rewrite } from '../policy/lints/fixes';
import { isIgnored } from '../policy/lints/ignore';
import { alwaysRestricts, lintRules } from '../policy/lints/layer';
import { lintRequiredLevel } from '../policy/lints/reach';
import type { FixableFinding, Note } from '../policy/reading/yaml';
import { count, oneLine } from '../support/text';
import type { Draft } from './draft';
import { findLiteralSecrets } from './literal-secrets';
import { filesByRule } from './editing/matching-files';
import { type LocatedResult, runTests } from './policy-tests';

export interface Examination {
  /** Each file's from top to bottom. */
  findings: FixableFinding[];
  /** Apart from the findings, since even a strict lint passes with them. */
  notes: Note[];
  /** Null where errors keep them from running. */
  tests: LocatedResult[] | null;
}

/** All that the editor and `policy lint` have to say. What rules mean is looked at once there is no error. */
export async function examine(draft: Draft): Promise<Examination> {
  const tests = draft.isValid ? runTests(draft) : null;
  const groups: (FixableFinding | Note)[][] = await Promise.all([
    ...[...draft.files.values()].map(({ yaml }) => findLiteralSecrets(yaml)),
    ...(tests ? [trackedButHidden(draft)] : []),
  ]);
  groups.push(draft.layer.findings);
  if (tests) groups.push(doubtsAboutRules(draft), tests.flatMap(failure));

  const order = [...draft.layer.texts.keys()];
  const all = groups
    .flat()
    .filter((finding) => {
      const yaml = draft.files.get(finding.file)?.yaml;
      return !yaml || !isIgnored(yaml, finding);
    })
    .sort((a, b) => order.indexOf(a.file) - order.indexOf(b.file) || a.range.start.line - b.range.start.line);
  return {
    findings: all.filter((each) => each.severity !== 'note'),
    notes: all.filter((each) => each.severity === 'note'),
    tests,
  };
}

function doubtsAboutRules(draft: Draft): (FixableFinding | Note)[] {
  const { layer, places, files, surroundings } = draft;
  const level = surroundings.level();
  const required = layer.sandbox.require;
  const requiring = [...files.values()].find(({ spec }) => spec?.sandbox?.require === required);
  return [
    ...lintRules({ layer, policy: draft.alone(), level, places }),
    ...(requiring ? lintRequiredLevel(requiring.yaml, required, level) : []),
  ];
}

function failure({ yaml, index, file, message, effect, expected }: LocatedResult): FixableFinding[] {
  if (message === null) return [];
  const range = yaml.rangeOf(['tests', index, effect === expected ? 'rule' : 'expect']);
  const fix = effect === expected ? undefined : rewrite(range, effect);
  return [{ file, range, severity: 'warning', code: 'failed-test', message, fix }];
}

/** Hiding a file does not hide what git has stored of it. */
async function trackedButHidden(draft: Draft): Promise<FixableFinding[]> {
  const hiding = draft.layer.rules.filter((rule) => rule.read && alwaysRestricts(rule));
  const first = draft.files.get(draft.entry)?.yaml;
  if (draft.name !== 'workspace' || hiding.length === 0 || !first) return [];
  const tracked = await draft.surroundings.trackedFiles(draft.workspace);
  if (tracked.length === 0) return [];
  return [...filesByRule(hiding, 'read', tracked, draft.site)].map(([rule, [file = '', ...more]]) => {
    const place = draft.places.get(rule);
    const others = more.length > 0 ? ` and ${count(more.length, 'more file')}` : '';
    return {
      file: (place?.yaml ?? first).file,
      range: place ? place.yaml.rangeOf([...place.at, 'read'], 'key') : first.rangeOf(['extends'], 'key'),
      severity: 'warning',
      code: 'tracked-hidden-file',
      message: `rule \`${rule.name}\` hides \`${oneLine(file)}\`${others}, which git tracks, so \`git show\` still gives the content`,
    };
  });
}
