import { spawnSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { forOldBash } from '../../../server/shell/old-bash';

const run = (text) => {
  const { stdout, status } = spawnSync('bash', ['--norc', '-c', text], { encoding: 'utf8' });
  return { stdout, status };
};

test('a here-document in a substitution is moved to a variable, and all else is left as it is', () => {
  expect(forOldBash(`git commit -m "$(cat <<'EOF'\nDon't\nEOF\n)" && echo $(date)`)).toBe(
    `airlock_text_0='cat <<'\\''EOF'\\''\nDon'\\''t\nEOF\n'; git commit -m "$(eval "$airlock_text_0")" && echo $(date)`,
  );
  for (const text of [
    "cat <<'EOF'\n$(cat <<a\nEOF",
    "echo '$(cat <<a)'",
    'echo $((1 << 2))',
    'echo "$(cat <<a',
  ])
    expect(forOldBash(text)).toBe(text);
});

test('the command gives the same result', () => {
  const pieces = fc.constantFrom("'", '"', '(', ')', '\n', '#', '\\', '$x', '`', 'é😀', ' a', '!');
  const places = fc.constantFrom(
    'echo "$(@)"',
    'a=$(@); echo "$a"',
    'cat <(@)',
    'echo é "$(echo "$(@)")" $(@)',
    'a=$(@exit 3)',
  );
  const property = fc.property(fc.string({ unit: pieces, maxLength: 12 }), places, (body, place) => {
    const text = place.replaceAll('@', () => `cat <<'EOF'\n${body}.\nEOF\n`);
    expect(forOldBash(text)).not.toBe(text);
    expect(run(forOldBash(text))).toEqual(run(text));
  });
  fc.assert(property, { seed: 19, numRuns: 60 });
});
