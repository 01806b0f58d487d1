import type { FixableFinding, Note } from '../yaml/yaml-file';
import { CoverageSearch } from './coverage-search';
import type { LayerFacts } from './lint';
import { findAllWithNotes } from './run-lints';

/** Runs the lints about what a layer's rules mean together. They share one search, and so one limit on its work. */
export function lintRules(facts: LayerFacts): (FixableFinding | Note)[] {
  const search = new CoverageSearch(facts.policy);
  const findings = [...facts.places].flatMap(([rule, place]) => {
    const found = findAllWithNotes('ruleInLayer', place.yaml.file, { ...place, rule, facts, search });
    if (search.gaveUp) search.stoppedAt ??= rule;
    return found;
  });
  const [firstFile = ''] = facts.layer.texts.keys();
  return [...findings, ...findAllWithNotes('layer', firstFile, { facts, search })];
}
