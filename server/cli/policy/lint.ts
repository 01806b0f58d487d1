import { describeFinding } from '../../config/lint';
import { examine } from '../../language/findings';
import { Manual } from '../../language/manual';
import { toSarif } from '../../language/sarif';
import { count } from '../../support/text';
import { EXIT, print, printJson, say } from '../output';
import { candidatesOf } from './candidates';

export interface LintOptions {
  json?: boolean;
  sarif?: boolean;
  strict?: boolean;
}

export async function lint(file: string | undefined, { json, sarif, strict }: LintOptions): Promise<void> {
  const cwd = process.cwd();
  const candidates = candidatesOf(file);
  const results = await Promise.all(candidates.map(examine));
  const findings = results.flatMap((result) => result.findings);
  const shown = [...findings, ...results.flatMap((result) => result.notes)];
  const errors = findings.filter(({ severity }) => severity === 'error').length;

  const manual = new Manual();

  if (sarif) {
    printJson(toSarif(shown, candidates[0]?.workspace.root ?? cwd, manual));
  } else if (json) {
    for (const finding of shown) printJson({ ...finding, helpUri: manual.placeOf(finding.code)?.uri });
  } else {
    for (const finding of shown) print(describeFinding(finding, cwd));
    for (const code of new Set(shown.map((finding) => finding.code))) {
      const place = manual.placeOf(code);
      if (place) say(`[${code}] ${place.meaning} See ${place.path}:${place.line}`);
    }
    say(`${count(errors, 'error')}, ${count(findings.length - errors, 'warning')}.`);
  }
  if ((strict ? findings.length : errors) > 0) process.exitCode = EXIT.finding;
}
