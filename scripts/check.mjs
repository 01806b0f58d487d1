// Every static check. They run side by side and each to its end, so that one failure does not hide the next.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { capture, root, tool } from './lib/shell.mjs';

const shellScripts = readdirSync(join(root, 'server'), { recursive: true })
  .filter((file) => file.endsWith('.sh'))
  .map((file) => join('server', file));

const checks = {
  linter: [tool('oxlint'), ['--type-aware', '--deny-warnings']],
  formatter: [tool('prettier'), ['--check', '--log-level', 'warn', '.']],
  types: [tool('tsc'), []],
  boundaries: [tool('depcruise'), ['extension', 'server', 'policy-schema']],
  'JSON Schema': [process.execPath, ['scripts/schema.mjs']],
  ShellCheck: ['shellcheck', ['.ci/run', ...shellScripts]],
};

const running = Object.entries(checks).map(([name, [program, args]]) => ({
  name,
  result: capture(program, args),
}));
for (const { name, result } of running) {
  const { passed, output } = await result;
  process.stdout.write(output);
  console.log(`${passed ? 'ok    ' : 'FAILED'} ${name}`);
  if (!passed) process.exitCode = 1;
}
