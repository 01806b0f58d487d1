// Shows one subject to the lints that have a check for its kind, and turns their problems into findings.
import { getOrCreate } from '../matching/wildcard';
import type { FixableFinding, Note } from '../yaml/yaml-file';
import type { Check, Lint, PolicyParts } from './lint';
import { LINTS } from './table';

function groupBySubject(): ReadonlyMap<string, Lint[]> {
  const groups = new Map<string, Lint[]>();
  for (const lint of LINTS)
    for (const kind of Object.keys(lint.checks)) getOrCreate(groups, kind, () => []).push(lint);
  return groups;
}

const LINTS_BY_SUBJECT = groupBySubject();

function runLint<Kind extends keyof PolicyParts>(
  { code, severity, checks }: Lint,
  kind: Kind,
  subjectFile: string,
  subject: PolicyParts[Kind],
): (FixableFinding | Note)[] {
  const check: Check<Kind> | undefined = checks[kind];
  const found = check?.(subject);
  if (!found) return [];
  return ('message' in found ? [found] : [...found]).map(({ file = subjectFile, range, message, fix }) => ({
    file,
    range,
    severity,
    code,
    message,
    ...(fix && { fix }),
  }));
}

export function findAllWithNotes<Kind extends keyof PolicyParts>(
  kind: Kind,
  file: string,
  subject: PolicyParts[Kind],
): (FixableFinding | Note)[] {
  return (LINTS_BY_SUBJECT.get(kind) ?? []).flatMap((lint) => runLint(lint, kind, file, subject));
}

/** Returns the errors and warnings of every lint. A file's reader has no place for notes. */
export function findAll<Kind extends keyof PolicyParts>(
  kind: Kind,
  file: string,
  subject: PolicyParts[Kind],
): FixableFinding[] {
  return findAllWithNotes(kind, file, subject).filter((finding) => finding.severity !== 'note');
}

/** Returns the errors or warnings of the first lint that has any. */
export function findFirst<Kind extends keyof PolicyParts>(
  kind: Kind,
  file: string,
  subject: PolicyParts[Kind],
): FixableFinding[] {
  for (const lint of LINTS_BY_SUBJECT.get(kind) ?? []) {
    const findings = runLint(lint, kind, file, subject);
    if (findings.length > 0) return findings.filter((finding) => finding.severity !== 'note');
  }
  return [];
}
