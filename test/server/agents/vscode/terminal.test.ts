import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { statelessCommand } from '../../../../server/agents/common/wrappers';
import { caption, isTerminalLine } from '../../../../server/agents/vscode/terminal';
import { oneLine } from '../../../../server/support/text';

const wrapper = statelessCommand('/bin/airlock', 'ab12');

test("the model's command stays one word of text before the wrapper", () => {
  const unit = fc.constantFrom(...'\'"\\$`!;#() \n\ta'.split(''));
  const commands = fc.sample(fc.string({ unit, maxLength: 12 }), { seed: 19, numRuns: 500 });
  const script = commands.map((command) => caption(command).replace(':', () => "printf '%s\\n'")).join('\n');
  expect(execFileSync('sh', ['-c', script], { encoding: 'utf8' })).toBe(
    commands.map((command) => `${oneLine(command)}\n`).join(''),
  );
  expect(commands.filter((command) => !isTerminalLine('/bin/airlock', caption(command) + wrapper))).toEqual(
    [],
  );
});

test.for([': "$(ls)"; ', ": 'a'; ls; ", ": 'a'$(ls)'b'; ", 'ls; '])(
  '%s before the wrapper is not taken for that',
  (start) => {
    expect(isTerminalLine('/bin/airlock', start + wrapper)).toBe(false);
  },
);
