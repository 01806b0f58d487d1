import { expect, onTestFinished, test, vi } from 'vitest';
import { printCandidates } from '../../../server/cli/completion/candidates';
import { createProgram } from '../../../server/cli/program';

/** What Tab offers at the end of a line. */
function offered(line) {
  const lines: string[] = [];
  const spies = [
    vi.spyOn(console, 'log').mockImplementation((text) => void lines.push(text)),
    vi.spyOn(process.stdout, 'write').mockImplementation((text) => lines.push(String(text).trim()) > 0),
  ];
  onTestFinished(() => spies.forEach((spy) => spy.mockRestore()));
  printCandidates(createProgram(), line.split(' '));
  return [
    ...lines.slice(0, -1).map((one) => one.split('\t')[0]),
    ...(lines.at(-1) === ':0' ? ['FILES'] : []),
  ];
}

test.each([
  ['comp', ['completion']],
  ['completion ', ['bash', 'zsh', 'fish']],
  ['--v', ['--version']],
  ['trace bl', ['blame']],
  ['trace --result un', ['undone', 'unjudged']],
  ['trace export --format=h', ['html']],
  ['trace export -o ', ['FILES']],
  ['trace blame ', ['FILES']],
  ['check de', ['delete', 'delegate']],
  ['check --json --level c', ['checked', 'confined']],
  ['check --agent codex read ', ['FILES']],
  ['init --agent cl', ['claude-code']],
  ['init --no', ['--no-drafts']],
  ['hook cu', ['cursor']],
  ['start cl', ['claude']],
  ['start --w', []],
  ['start claude ', ['FILES']],
  ['session start cl', ['claude']],
  ['grant re', ['revoke', 'read']],
  ['grant read ', ['FILES']],
  ['grant read docs --al', ['--always']],
  ['run ', ['FILES']],
  ['run cat a ', ['FILES']],
  ['run -- cat --s', ['FILES']],
  ['review approve ', []],
  ['review approve ID --skip ', ['FILES']],
  ['review approve ID --reason ', []],
  ['sweep ', []],
])('after `airlock %s`, Tab offers %j', (line, expected) => {
  expect(offered(line)).toEqual(expected);
});
