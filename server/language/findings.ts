// Reading a candidate has already run the lints that need only its text. This gathers the facts that need the machine
// (the level, git's files, test results and matches of secret patterns), and shows them to the remaining lints.
import { existsSync } from 'node:fs';
import type { Layer } from '../policy/layer';
import { lazyConstant } from '../policy/lazy-constant';
import { FileSearch } from '../policy/lints/idle/workspace-files';
import { isIgnored } from '../policy/lints/ignore-comments';
import { lintRules } from '../policy/lints/layer';
import type { KnownNames, LocatedTestResult } from '../policy/lints/lint';
import { findAllWithNotes } from '../policy/lints/run-lints';
import type { FixableFinding, Note, YamlFile } from '../policy/yaml/yaml-file';
import type { Candidate } from './candidate';
import type { Examination } from './examination';
import { runTests } from './policy-tests';
import { findSecretMatches } from './secret-matches';

export function examine(candidate: Candidate): Promise<Examination> {
  return (candidate.examination ??= examineAnew(candidate));
}

async function examineAnew(candidate: Candidate): Promise<Examination> {
  const tests = candidate.isValid ? runTests(candidate) : null;
  const groups = await Promise.all([
    ...[...candidate.files.values()].map(({ yaml }) => lintSecrets(yaml)),
    Promise.resolve(candidate.layer.findings),
    ...(tests ? [lintValidLayer(candidate, tests)] : []),
  ]);

  // A pattern that has a finding of its own matches nothing for that reason.
  const placeOf = ({ file, range }: FixableFinding | Note): string => JSON.stringify([file, range.start]);
  const marked = new Set(candidate.layer.findings.map(placeOf));
  const order = [...candidate.layer.texts.keys()];
  const all = groups
    .flat()
    .filter((finding) => !(finding.code === 'misplaced-path' && marked.has(placeOf(finding))))
    .filter((finding) => {
      const yaml = candidate.files.get(finding.file)?.yaml;
      return !yaml || !isIgnored(yaml, finding);
    })
    .sort((a, b) => order.indexOf(a.file) - order.indexOf(b.file) || a.range.start.line - b.range.start.line);
  return {
    findings: all.filter((each) => each.severity !== 'note'),
    notes: all.filter((each) => each.severity === 'note'),
    tests,
  };
}

async function lintSecrets(yaml: YamlFile): Promise<(FixableFinding | Note)[]> {
  if (!yaml.document) return [];
  return findAllWithNotes('secretMatches', yaml.file, { yaml, matches: await findSecretMatches(yaml.text) });
}

async function knownNames(candidate: Candidate): Promise<KnownNames> {
  const { name, surroundings, workspace, site, layer } = candidate;
  const files = name === 'workspace' ? await surroundings.files(workspace) : undefined;
  const labelsOf = (layers: (Layer | undefined)[]): Set<string> =>
    new Set(layers.flatMap((one) => one?.rules ?? []).flatMap(({ label }) => label ?? []));
  return {
    files: files && new FileSearch(files, site, existsSync),
    tools: () => surroundings.tools(workspace),
    labels: lazyConstant(() => {
      const { machine, user, workspace: own } = candidate.withOtherLayers();
      return labelsOf([layer, machine, user, own]);
    }),
  };
}

async function lintValidLayer(
  candidate: Candidate,
  tests: LocatedTestResult[],
): Promise<(FixableFinding | Note)[]> {
  const { layer, places, files, surroundings } = candidate;
  const facts = {
    layer,
    policy: candidate.alone(),
    level: surroundings.level(),
    places,
    known: await knownNames(candidate),
  };
  const first = files.get(candidate.entry)?.yaml;
  const paths = candidate.name === 'workspace' ? await surroundings.trackedFiles(candidate.workspace) : [];
  return [
    ...(first && paths.length > 0
      ? findAllWithNotes('trackedFiles', first.file, { yaml: first, paths, facts })
      : []),
    ...lintRules(facts),
    ...[...files].flatMap(([file, { yaml, spec }]) =>
      spec ? findAllWithNotes('fileInLayer', file, { yaml, spec, facts }) : [],
    ),
    ...tests.flatMap((result) => findAllWithNotes('testResult', result.file, result)),
  ];
}
