import { expect, test } from 'vitest';
import { parseDocument } from 'yaml';
import { examine } from '../../server/language/findings';
import { imaginedPage } from '../support/language/authoring';
import { expectRatio, timeInTurns } from './measure';

const EFFECTS = ['allow', 'ask', 'deny'];
const TARGETS = [
  (n) => `write: [packages/p${n}/src, 'packages/p${n}/**/*.ts']\n    except: [packages/p${n}/src/generated]`,
  (n) => `read: ['data/set${n}/*.csv']`,
  (n) => `run: [tool${n} build, tool${n} deploy --now]`,
  (n) => `net: [api${n}.example.com, 'https://docs${n}.example.com/v1']`,
  (n) => `tool: ['server${n}/get_*']\n    when: { agents: [codex] }`,
];

function policyOf(amount) {
  const rules = Array.from(
    { length: amount },
    (_, n) => `  - name: rule-${n}\n    effect: ${EFFECTS[n % 3]}\n    ${TARGETS[n % 5](n)}\n`,
  );
  const dead = '  - { name: dead, effect: allow, run: tool2 build }\n';
  return `version: 1\nextends: [airlock:recommended]\nrules:\n${rules.join('')}${dead}tests: { run: tool2 build, expect: deny }\n`;
}

test('diagnostics cost little more than parsing, and grow with the rules', async () => {
  const tracked = Array.from({ length: 1000 }, (_, n) => `packages/p${n}/src/index.ts`);
  // Each round has patterns of its own, so that nothing is remembered from the last.
  let round = 0;
  const unseen = (text) => text.replace(/\b(p|set|tool|api|docs|server)(?=\d)/g, `$1${++round}x`);
  const diagnose = (text) => examine(imaginedPage(unseen(text), { tracked }).candidate);
  const [small, large, huge] = [100, 1000, 4990].map(policyOf);
  const medium = policyOf(499);
  expect((await diagnose(large)).findings).toMatchObject([{ code: 'never-decides' }]);

  const [parsing, ours, tenth] = await timeInTurns(
    [() => parseDocument(large).toJS(), () => diagnose(large), () => diagnose(small)],
    { warmUp: 5 },
  );
  expectRatio('diagnostics of 1,000 rules / parsing their YAML', { ours, theirs: parsing, atMost: 3 });
  expectRatio('diagnostics of 1,000 rules / of 100', { ours, theirs: tenth, atMost: 12 });
  const [most, fewer] = await timeInTurns([() => diagnose(huge), () => diagnose(medium)], { rounds: 9 });
  expectRatio('diagnostics of 4,990 rules / of 499', { ours: most, theirs: fewer, atMost: 12 });
});
