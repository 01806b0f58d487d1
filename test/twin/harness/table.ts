// Vitest's global set-up for the twin suite. Each workflow leaves a row in a folder. At the end they are printed as
// one table, and saved in .cache/twins.json with every difference. A run of the whole suite is held to the goal.
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { TestProject } from 'vitest/node';

/** With `edits`, each edit is reviewed before it lands. TWIN_MODE names one of these to run alone. */
export type Mode = 'edits' | 'draft';
export const MODES = (['edits', 'draft'] as const).filter((mode) => mode === (process.env.TWIN_MODE ?? mode));

export interface Row {
  workflow: string;
  mode: Mode;
  /** A workflow is `broken` if it could not be run, or fails even without Airlock. */
  outcome: 'same' | 'said' | 'silent' | 'broken';
  differences: string[];
  /** The kind of each review. */
  reviews: string[];
  pointless: string[];
  /** The time with Airlock, less the waits for reviews, over the time without. */
  ratio: number | null;
  /** The same as a difference, for each step. */
  addedMs: number | null;
}

declare module 'vitest' {
  interface ProvidedContext {
    twinRows: string;
  }
}

const SUITE = join(import.meta.dirname, '..');
const SHARE_THAT_MUST_BE_SAME = 0.9;

function describeReviews({ reviews, pointless }: Row): string {
  const counts = [...new Set(reviews)]
    .sort()
    .map((kind) => `${reviews.filter((one) => one === kind).length} ${kind}`);
  return (counts.join(', ') || 'none') + (pointless.length > 0 ? ` (${pointless.length} pointless)` : '');
}

function tableOf(rows: Row[]): string {
  const cells = [
    ['Workflow', 'Outcome', 'Reviews', 'Time ratio'],
    ...rows.map((row) => [row.workflow, row.outcome, describeReviews(row), row.ratio?.toFixed(2) ?? '']),
  ];
  const widths = cells[0]!.map((_, column) => Math.max(...cells.map((line) => line[column]!.length)));
  const pad = (line: string[]): string => line.map((cell, column) => cell.padEnd(widths[column]!)).join('  ');
  return cells.map((line) => pad(line).trimEnd()).join('\n');
}

const medianOf = (values: number[]): number | undefined =>
  values.toSorted((a, b) => a - b)[values.length >> 1];

function report(mode: Mode, rows: Row[]): void {
  const count = (outcome: Row['outcome']): number => rows.filter((row) => row.outcome === outcome).length;
  const outcomes = (['same', 'said', 'silent', 'broken'] as const).map((name) => `${count(name)} ${name}`);
  const ratio = medianOf(rows.flatMap((row) => row.ratio ?? []))?.toFixed(2);
  const added = medianOf(rows.flatMap((row) => row.addedMs ?? []))?.toFixed(0);
  const pointless = rows.flatMap((row) => row.pointless).length;
  console.log(
    `\nMode: ${mode}\n${tableOf(rows)}\n\n${outcomes.join(', ')}. Pointless reviews: ${pointless}. Median ratio: ${ratio}, or ${added} ms more for a step.`,
  );

  const all = readdirSync(SUITE, { recursive: true, encoding: 'utf8' }).filter((name) =>
    name.endsWith('.twin.ts'),
  );
  if (rows.length < all.length) return;
  // A draft also confines the agent's own process, which some workflows must notice.
  const [share, goal] =
    mode === 'draft' ? [0, 'none silent'] : [SHARE_THAT_MUST_BE_SAME, 'none silent and nine in ten the same'];
  const isMet = count('silent') + count('broken') === 0 && count('same') >= rows.length * share;
  console.log(`The goal, ${goal}, is ${isMet ? 'met' : 'NOT met'}.`);
  if (!isMet) process.exitCode = 1;
}

export default function collectRows(project: TestProject): () => void {
  const folder = mkdtempSync(join(tmpdir(), 'airlock-twin-rows-'));
  project.provide('twinRows', folder);
  return () => {
    const names = readdirSync(folder).sort();
    const rows: Row[] = names.map((name) => JSON.parse(readFileSync(join(folder, name), 'utf8')));
    rmSync(folder, { recursive: true });
    if (rows.length === 0) return;
    const cache = join(SUITE, '..', '..', '.cache');
    mkdirSync(cache, { recursive: true });
    writeFileSync(join(cache, 'twins.json'), JSON.stringify(rows, null, 2));
    for (const mode of MODES)
      report(
        mode,
        rows.filter((row) => row.mode === mode),
      );
  };
}
