// Every static check. All of them run, so that one failure does not hide the next.
import { attempt, tool } from './lib/shell.mjs';

const checks = {
  linter: [tool('oxlint'), ['--type-aware', '--deny-warnings']],
  formatter: [tool('prettier'), ['--check', '--log-level', 'warn', '.']],
  types: [tool('tsc'), []],
  boundaries: [tool('depcruise'), ['extension', 'server', 'policy-schema']],
  'JSON Schema': [process.execPath, ['scripts/schema.mjs']],
};

for (const [name, [program, args]] of Object.entries(checks)) {
  const passed = attempt(program, args);
  console.log(`${passed ? 'ok    ' : 'FAILED'} ${name}`);
  if (!passed) process.exitCode = 1;
}
