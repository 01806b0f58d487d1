// An agent and a user edit the same files in random turns. Every line is unique, so its text says who wrote it.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { useRewinding } from '../../../support/workspace/rewinding';

const RUNS = {
  seed: Number(process.env.FAULT_SEED ?? 1),
  numRuns: Math.ceil(Number(process.env.FUZZ_RUNS ?? 150) / 3),
};
const NAMES = ['a', 'b', 'c'];
const place = { name: fc.constantFrom(...NAMES), at: fc.nat(30), removed: fc.nat(2), added: fc.nat(2) };
const step = fc.oneof(
  {
    weight: 5,
    arbitrary: fc.record({ who: fc.constant('agent'), ...place, session: fc.constantFrom('one', 'two') }),
  },
  { weight: 4, arbitrary: fc.record({ who: fc.constant('user'), ...place }) },
  { weight: 2, arbitrary: fc.record({ who: fc.constant('prompt') }) },
  { weight: 1, arbitrary: fc.record({ who: fc.constant('rewind'), at: fc.nat(30), isUndone: fc.boolean() }) },
);
const steps = fc.array(step, { minLength: 4, maxLength: 16, size: 'max' });
const ending = fc.constantFrom('\n', '\r\n');

const linesIn = (text = '') => text.match(/\w+/g) ?? [];
const allLines = (tree) => NAMES.flatMap((name) => linesIn(tree[name]));

async function expectUndone(world, before) {
  await world.undo();
  expect(world.read()).toEqual(before);
}

/** Plays the steps and a last rewind. `edit` gives a file's new lines, and `check` sees each rewind. */
async function play(played, end, first, edit, check) {
  const textOf = (lines) => lines.map((line) => line + end).join('');
  const world = useRewinding({ a: textOf(first('a')), b: textOf(first('b')) });
  const prompts = [{ time: await world.prompt(), turn: -1, tree: world.read() }];
  /** By line: the turn in which it was written and by which call, and who removed it last. */
  const facts = new Map();
  let rewinds = 0;
  for (const [turn, one] of [...played, { who: 'rewind', at: played.length, isUndone: true }].entries()) {
    if (one.who === 'prompt') prompts.push({ time: await world.prompt(), turn, tree: world.read() });
    else if (one.who === 'rewind') {
      const prompt = prompts[one.at % prompts.length];
      const before = world.read();
      const { paths } = await world.rewind(prompt.time);
      check({ before, after: world.read(), facts, since: prompt.turn, atPrompt: prompt.tree });
      if (paths.length === 0) continue;
      rewinds++;
      if (one.isUndone) await expectUndone(world, before);
      else prompts.splice(prompts.indexOf(prompt) + 1);
    } else {
      const old = linesIn(world.read()[one.name]);
      const added = Array.from({ length: one.added }, (_, index) => `${one.who}_${turn}_${index}`);
      const lines = edit(old, one, added);
      const files = { [one.name]: lines.length > 0 ? textOf(lines) : null };
      const call =
        one.who === 'agent'
          ? await world.agent(files, { session: one.session })
          : (world.user(files) ?? null);
      for (const line of added) facts.set(line, { turn, call });
      for (const line of old.filter((each) => !lines.includes(each)))
        facts.set(line, { ...facts.get(line), removedBy: one.who });
    }
    for (const name of NAMES.filter((each) => each in world.read())) {
      const callOf = (line) => facts.get(line)?.call ?? null;
      expect(await world.blame(name)).toEqual(linesIn(world.read()[name]).map(callOf));
    }
  }
  return rewinds;
}

const isAgentsSince = ({ facts, since }, line) =>
  Boolean(facts.get(line)?.call) && facts.get(line).turn > since;

test("wherever both edit, a rewind takes out just the agents' lines, and blame names each line's call", async () => {
  const first = (name) => Array.from({ length: 6 }, (_, index) => `old_${name}_${index}`);
  const edit = (old, { at, removed }, added) => old.toSpliced(at % (old.length + 1), removed, ...added);
  const check = (rewind) => {
    const [before, after] = [allLines(rewind.before), allLines(rewind.after)];
    expect(after.filter((line) => before.includes(line))).toEqual(
      before.filter((line) => !isAgentsSince(rewind, line)),
    );
    expect(new Set(after).size).toBe(after.length);
    const back = after.filter((line) => !before.includes(line));
    expect(
      back.filter((line) => isAgentsSince(rewind, line) || rewind.facts.get(line).removedBy !== 'agent'),
    ).toEqual([]);
  };
  let rewinds = 0;
  await fc.assert(
    fc.asyncProperty(
      steps,
      ending,
      async (played, end) => void (rewinds += await play(played, end, first, edit, check)),
    ),
    RUNS,
  );
  expect(rewinds).toBeGreaterThan(10);
});

test("where they edit different lines, the result is the file at the prompt with the user's edits since", async () => {
  // Fixed lines part each file into stretches, which belong to the agent and the user by turns.
  const first = (name) => [0, 1, 2, 3].flatMap((index) => [`fence_${name}_${index}`, `old_${name}_${index}`]);
  const stretchesOf = (lines) =>
    lines
      .join(' ')
      .split(/(?=fence)/)
      .map(linesIn);
  const edit = (old, { who, name, at, removed }, added) => {
    if (name === 'c') return old;
    const stretches = stretchesOf(old);
    const own = stretches[(at % 2) * 2 + Number(who === 'user')];
    own.splice(1 + ((at >> 1) % own.length), removed, ...added);
    return stretches.flat();
  };
  await fc.assert(
    fc.asyncProperty(steps, ending, async (played, end) => {
      const check = ({ before, after, atPrompt }) => {
        const expected = ['a', 'b'].map((name) => {
          const then = stretchesOf(linesIn(atPrompt[name]));
          const merged = stretchesOf(linesIn(before[name])).map((now, index) =>
            index % 2 ? now : then[index],
          );
          return merged.flat().join(end) + end;
        });
        expect([after.a, after.b]).toEqual(expected);
      };
      await play(played, end, first, edit, check);
    }),
    RUNS,
  );
});
