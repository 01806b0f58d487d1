import { expect, test } from 'vitest';
import { describeLoosening } from '../../../../server/policy/trust/loosens';
import { imaginedPage, withRules } from '../../../support/language/authoring';

const layerOf = (rule) => imaginedPage(withRules(rule)).candidate.layer;

test('a trust summary spells out conditions, arguments and limits', () => {
  const before = layerOf('effect: allow, tool: db/query, args: { table: logs }, when: { agents: codex }');
  const after = layerOf(
    'effect: allow, tool: db/query, args: { table: "*" }, when: { agents: [codex, other] }, limit: 5/min',
  );
  expect(describeLoosening(before, after)).toEqual([
    'Rule `r0` allows tool db/query; at most 5 times per minute; when the agent is `codex` or `other` and `table` is `*`.',
  ]);
});
