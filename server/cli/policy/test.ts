import { publicResult, runTests } from '../../language/policy-tests';
import { shownPath } from '../../policy/site';
import { oneLine } from '../../support/text';
import { EXIT, print, printJson, say } from '../output';
import { candidatesOf, usable } from './candidates';

export function test(file: string | undefined, { json }: { json?: boolean }): void {
  const results = candidatesOf(file).map(usable).flatMap(runTests).map(publicResult);
  const failed = results.filter(({ passed }) => !passed).length;
  if (failed > 0) process.exitCode = EXIT.finding;
  if (json) return results.forEach(printJson);

  for (const { file: path, range, name, message } of results) {
    print(`${message === null ? 'pass' : 'FAIL'}  ${oneLine(name)}`);
    if (message === null) continue;
    print(`      ${shownPath(process.cwd(), path)}:${range.start.line + 1}: ${oneLine(message, Infinity)}`);
  }
  say(
    results.length === 0
      ? 'The policy has no `tests`.'
      : `${results.length - failed} passed, ${failed} failed.`,
  );
}
