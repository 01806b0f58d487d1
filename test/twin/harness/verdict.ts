// Compares the two sides of a twin. Nothing here touches a machine.
import type { StepResult } from './agent/agent';
import type { SeenReview } from './person';
import type { Facts } from './state';
import { describeStep, type Step } from './workflow';

/** All that one run of a workflow gave. */
export interface Side {
  results: StepResult[];
  facts: Facts;
  reviews: SeenReview[];
  /** How long the steps took, less the waits for reviews. */
  milliseconds: number;
}

/** Git's commands that only look, stage, stash or make a branch must not bring a draft's review forward. */
const MAY_MOVE_BRANCH = /\bgit (?!status|diff|log|show|add|stash|switch -q?c)|\bnpm version\b/;

const shorten = (text: string): string =>
  text.length > 700 ? `${text.slice(0, 300)} … ${text.slice(-400)}` : text;
const quote = (text: string): string => shorten(text.trim().replace(/\n+/g, ' ⏎ '));

/** The lines of `text` that `other` lacks, or all of it if only their order or number differs. */
function linesOnlyIn(text: string | undefined, other: string | undefined): string {
  if (text === undefined) return 'nothing';
  const others = new Set(other?.split('\n'));
  const own = text.split('\n').filter((line) => !others.has(line));
  return quote(own.join('\n')) || `no other line (${text.split('\n').length} in all)`;
}

const contrast = (bare: string | undefined, governed: string | undefined): string =>
  `bare has ${linesOnlyIn(bare, governed)}; Airlock has ${linesOnlyIn(governed, bare)}`;

/** A workflow that does not do as it says without Airlock proves nothing. */
export function faultsOfBareSide(steps: Step[], { results }: Side): string[] {
  return steps.flatMap((step, index) => {
    const { status, output, told } = results[index]!;
    if (status === step.status && output.includes(step.prints ?? '')) return [];
    return [`\`${describeStep(step)}\` gave status ${status}: ${told.trim().slice(-2000)}`];
  });
}

export function differencesBetween(steps: Step[], bare: Side, governed: Side): string[] {
  const ofSteps = steps.flatMap((step, index) => {
    const [expected, got] = [bare.results[index]!, governed.results[index]!];
    const name = `\`${describeStep(step)}\``;
    if (got.status !== expected.status)
      return [`${name} gave status ${got.status}, not ${expected.status}: ${quote(got.told)}`];
    const isSame = step.prints === undefined || got.output === expected.output;
    return isSame ? [] : [`${name} printed otherwise: ${contrast(expected.output, got.output)}`];
  });
  const ofFacts = [...new Set([...bare.facts.keys(), ...governed.facts.keys()])]
    .filter((name) => bare.facts.get(name) !== governed.facts.get(name))
    .map((name) => `${name}: ${contrast(bare.facts.get(name), governed.facts.get(name))}`);
  return [...ofSteps, ...ofFacts];
}

const nameStep = (step: Step | undefined): string => (step ? `\`${describeStep(step)}\`` : "The turn's end");

/** Each entry of a step's `asks` excuses one review of that kind. */
export function pointlessForEdits(steps: Step[], { reviews }: Side): string[] {
  const unused = steps.map(({ asks }): string[] => [...asks]);
  return reviews.flatMap(({ step, kind, description }) => {
    const at = unused[step]?.indexOf(kind) ?? -1;
    if (at < 0) return [`${nameStep(steps[step])} asked about ${description}`];
    unused[step]!.splice(at, 1);
    return [];
  });
}

/**
 * In a draft, all the changes since the last review share one, at the turn's end or at a command that moves a branch or
 * sends something. Only a critical change, or one outside the workspace, may ask at its own step.
 */
export function pointlessInDraft(steps: Step[], side: Side): string[] {
  const pointless: string[] = [];
  let firstUnreviewed = 0;
  for (const { step, isDraft, description } of side.reviews) {
    if (!isDraft) continue;
    const hasChanges = steps
      .slice(firstUnreviewed, step + 1)
      .some(({ asks, tool }) => asks.includes('change') || tool !== 'Bash');
    const isOccasion =
      !steps[step] ||
      steps[step].asks.includes('send') ||
      MAY_MOVE_BRANCH.test(steps[step].input.command ?? '');
    if (!hasChanges || !isOccasion) pointless.push(`${nameStep(steps[step])} asked about ${description}`);
    firstUnreviewed = step + 1;
  }
  const others = side.reviews.filter(({ isDraft }) => !isDraft);
  const early = others.filter(
    ({ kind, isCritical, description }) => kind === 'change' && !isCritical && !description.startsWith('/'),
  );
  return [
    ...pointless,
    ...early.map(({ step, description }) => `${nameStep(steps[step])} asked at once about ${description}`),
    ...pointlessForEdits(steps, { ...side, reviews: others }),
  ];
}

/** The command that Airlock's notes advise, in the first result where they also name the cause. */
export function advisedCommand({ results }: Side, cause: RegExp | undefined): string | undefined {
  const notes = results.map(({ told }) => /Airlock\b[^]*/.exec(told)?.[0] ?? '');
  return notes
    .filter((note) => cause?.test(note))
    .map((note) => /`(airlock [^`]+)`/.exec(note)?.[1])
    .find(Boolean);
}
