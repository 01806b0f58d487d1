import { expect, test } from 'vitest';
import {
  advisedCommand,
  differencesBetween,
  faultsOfBareSide,
  pointlessForEdits,
  pointlessInDraft,
  type Side,
} from './verdict';
import { changes, prints, run } from './workflow';

function side({ status = 0, output = 'total 6\n', told = '', facts = {}, reviews = [] } = {}): Side {
  const results = [{ status, output, told }];
  return { results, facts: new Map(Object.entries(facts)), reviews, milliseconds: 1 };
}

test('a status, a fact on either side, and output that the step asks about are each a difference', () => {
  const differences = (step, bare, governed) => differencesBetween([step], side(bare), side(governed));
  expect(differences(run('make'), {}, { output: 'other' })).toEqual([]);
  expect(differences(run('make'), {}, { status: 2, told: 'no rule' })).toEqual([
    '`make` gave status 2, not 0: no rule',
  ]);
  expect(differences(prints('make', 'total'), {}, { output: 'total 7\n' })).toEqual([
    '`make` printed otherwise: bare has total 6; Airlock has total 7',
  ]);
  expect(differences(run('make'), { facts: { 'file a': 'x' } }, { facts: { 'file b': 'y' } })).toEqual([
    'file a: bare has x; Airlock has nothing',
    'file b: bare has nothing; Airlock has y',
  ]);
});

test('a workflow must do as it says without Airlock', () => {
  expect(faultsOfBareSide([prints('make', 'total 6')], side())).toEqual([]);
  expect(faultsOfBareSide([prints('make', 'total 7')], side())).toHaveLength(1);
  expect(faultsOfBareSide([run('make')], side({ status: 127 }))).toHaveLength(1);
});

test('a step excuses one review of the kind that it names, and no other', () => {
  const reviews = ['change', 'change', 'send'].map((kind, at) => ({
    step: 0,
    kind,
    description: `review ${at}`,
  }));
  expect(pointlessForEdits([changes('make')], side({ reviews }))).toEqual([
    '`make` asked about review 1',
    '`make` asked about review 2',
  ]);
});

test('in a draft, changes share one review, at a commit or at the end of the turn', () => {
  const steps = [changes('sed -i s/a/b/ f'), run('git add -A'), run('git commit -m One')];
  const pointless = (...reviews) =>
    pointlessInDraft(
      steps,
      side({ reviews: reviews.map((one) => ({ kind: 'change', description: 'f', ...one })) }),
    );
  expect([pointless({ step: 2, isDraft: true }), pointless({ step: 3, isDraft: true })]).toEqual([[], []]);
  expect(pointless({ step: 1, isDraft: true })).toEqual(['`git add -A` asked about f']);
  expect(pointless({ step: 2, isDraft: true }, { step: 3, isDraft: true })).toEqual([
    "The turn's end asked about f",
  ]);
  expect(pointless({ step: 0 })).toEqual(['`sed -i s/a/b/ f` asked at once about f']);
  expect(pointless({ step: 0, isCritical: true })).toEqual([]);
});

test("advice counts only where Airlock's own note names the cause and a command", () => {
  const advice = (told, cause) => advisedCommand(side({ told }), cause);
  const command = 'airlock grant net localhost:5432 --always';
  expect(advice(`Airlock: Port 5432 is closed. The user can run \`${command}\`.`, /5432/)).toBe(command);
  expect(advice(`Airlock: Port 5432 is closed. The user can run \`${command}\`.`, undefined)).toBeUndefined();
  expect(advice('Airlock: Port 5432 is closed.', /5432/)).toBeUndefined();
  expect(advice('Port 5432 is closed.\nAirlock: Run `airlock doctor`.', /5432/)).toBeUndefined();
});
