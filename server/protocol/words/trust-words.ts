// The editor and the terminal show a policy that waits for trust in the same words.
import { count, oneLine } from '../../support/text';
import type { Flip, TrustPreview } from '../language';

const MOST_LISTED = 10;

export interface TrustSection {
  heading: string;
  lines: string[];
}

/** A section with no lines says all in its heading. What gets looser is never cut short. */
export function trustSections(preview: TrustPreview): TrustSection[] {
  const { loosens, tightens, alsoChanges, failingTests, flips } = preview;
  const tests = failingTests.map(
    ({ name, effect, rule }) =>
      `${name}: gets ${effect}, by ${rule === null ? 'default' : `rule \`${rule}\``}.`,
  );
  const calls = new Set(flips.map(({ session, call }) => `${session} ${call}`)).size;
  const sections = [
    { heading: `${count(tests.length, 'policy test')} would fail`, lines: shortened(tests) },
    { heading: `${count(calls, 'past call')} would flip`, lines: shortened(flipLines(flips)) },
    { heading: 'Stricter', lines: shortened(tightens) },
    { heading: 'Also', lines: alsoChanges },
  ];
  return [
    { heading: loosens.length > 0 ? 'Looser' : 'Nothing was found that gets looser', lines: loosens },
    ...sections.filter(({ lines }) => lines.length > 0),
  ];
}

function flipLines(flips: Flip[]): string[] {
  const times = new Map<string, number>();
  for (const { action, target, effect, now } of flips) {
    const line = `${effect} → ${now.effect}: ${action} ${oneLine(target, 120)}`;
    times.set(line, (times.get(line) ?? 0) + 1);
  }
  return [...times].map(([line, amount]) => (amount > 1 ? `${line} (${amount} times)` : line));
}

function shortened(lines: string[]): string[] {
  if (lines.length <= MOST_LISTED + 1) return lines;
  return [...lines.slice(0, MOST_LISTED), `And ${lines.length - MOST_LISTED} more.`];
}
