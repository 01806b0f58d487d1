import { pathToFileURL } from 'node:url';
import { shownPath } from '../policy/site';
import type { FixableFinding, Note, Range } from '../policy/yaml/yaml-file';
import { isWithin } from '../support/paths';
import { Manual } from './manual';

const regionOf = ({ start, end }: Range): object => ({
  startLine: start.line + 1,
  startColumn: start.character + 1,
  endLine: end.line + 1,
  endColumn: end.character + 1,
});

/** Square brackets would make a link, and single braces a placeholder. */
const messageOf = (text: string): object => ({
  text: text.replace(/[[\]]/g, '\\$&').replace(/[{}]/g, '$&$&'),
});

/** A SARIF 2.1.0 log. Files beneath `root` are named from there, as code scanning services expect. */
export function toSarif(findings: (FixableFinding | Note)[], root: string, manual = new Manual()): object {
  const results = findings.map(({ file, range, severity, code, message, fix }) => {
    const artifactLocation = {
      uri: isWithin(root, file)
        ? shownPath(root, file).split('/').map(encodeURIComponent).join('/')
        : pathToFileURL(file).href,
    };
    const replacements = fix?.edits.map((edit) => ({
      deletedRegion: regionOf(edit.range),
      insertedContent: { text: edit.newText },
    }));
    return {
      ruleId: code,
      level: severity,
      message: messageOf(message),
      locations: [{ physicalLocation: { artifactLocation, region: regionOf(range) } }],
      fixes: fix && [
        { description: messageOf(fix.title), artifactChanges: [{ artifactLocation, replacements }] },
      ],
    };
  });
  const rules = [...new Set(findings.map(({ code }) => code))].map((id) => {
    const place = manual.placeOf(id);
    return { id, helpUri: place?.uri, shortDescription: place && messageOf(place.meaning) };
  });
  const driver = { name: 'Airlock', version: AIRLOCK_VERSION, rules };
  return { version: '2.1.0', runs: [{ tool: { driver }, columnKind: 'utf16CodeUnits', results }] };
}
