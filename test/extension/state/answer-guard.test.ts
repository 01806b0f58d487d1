import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { AnswerGuard } from '../../../extension/state/answer-guard';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** Lets a review replace another, and then answers it after each of these pauses. */
function answersAfter(pauses, wasExpected = true) {
  const guard = new AnswerGuard(() => {});
  guard.noteReplacement('next', wasExpected);
  return pauses.map((pause) => {
    vi.advanceTimersByTime(pause);
    return guard.admits('next');
  });
}

test('a double press is refused, and a press after a glance is taken', () => {
  expect(answersAfter([150, 700])).toEqual([false, true]);
});

test('a review that replaced one which ended by itself is held for longer', () => {
  expect(answersAfter([1000, 600], false)).toEqual([false, true]);
});

test('a key that is held down never answers, though the window stalls, until it has been let go', () => {
  const held = [660, ...Array(20).fill(30), 1200, ...Array(100).fill(30)];
  expect(answersAfter([...held, 1500])).toEqual([...held.map(() => false), true]);
});

test('a click is refused on a row that has just moved under the pointer', () => {
  const guard = new AnswerGuard(() => {});
  expect(guard.admitsClickOnRow()).toBe(true);
  guard.noteRowsMoved();
  vi.advanceTimersByTime(200);
  expect(guard.admitsClickOnRow()).toBe(false);
  vi.advanceTimersByTime(300);
  expect(guard.admitsClickOnRow()).toBe(true);
});

test('a review that took long to open takes a lone press, and none of a key that is still held', async () => {
  const guard = new AnswerGuard(() => {});
  guard.expectReplacement('next');
  const answers = [];
  for (const pause of [5000, 300, 30, 330, 30, 2000]) {
    await vi.advanceTimersByTimeAsync(pause);
    answers.push(guard.admitsKey('next'));
  }
  await vi.runAllTimersAsync();
  expect(await Promise.all(answers)).toEqual([false, false, false, false, false, true]);
});
