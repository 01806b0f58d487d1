import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

export const residentMiB = (pid) =>
  Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1024;

/** The median milliseconds of each task. They take turns, so that a busy moment costs them alike. */
export async function timeInTurns(tasks, { rounds = 30, warmUp = 2 } = {}) {
  const times = tasks.map(() => []);
  for (let round = -warmUp; round < rounds; round++) {
    for (const [index, task] of tasks.entries()) {
      const start = performance.now();
      await task();
      if (round >= 0) times[index].push(performance.now() - start);
    }
  }
  return times.map(median);
}

/** Prints one row, and fails the benchmark where the ratio misses its goal. */
export function expectRatio(name, { ours, theirs, unit = 'ms', atMost = Infinity, atLeast = 0 }) {
  const ratio = ours / theirs;
  const goal = atLeast > 0 ? `at least ${atLeast}` : `at most ${atMost}`;
  process.stdout.write(
    `${name}: ${ratio.toPrecision(3)} (${ours.toPrecision(3)} / ${theirs.toPrecision(3)} ${unit}; goal ${goal})\n`,
  );
  expect.soft(ratio >= atLeast && ratio <= atMost, `${name} is ${goal}`).toBe(true);
}

export function fill(folder, folders, filesInEach) {
  for (let number = 0; number < folders; number++) {
    const inner = join(folder, `part${number % 40}`, `folder${number}`);
    mkdirSync(inner, { recursive: true });
    for (let file = 0; file < filesInEach; file++)
      writeFileSync(join(inner, `file${file}.js`), `exports.n = ${number * filesInEach + file};\n`);
  }
}
