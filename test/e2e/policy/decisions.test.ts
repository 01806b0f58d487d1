import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { useWorld } from '../../support/world';

// Model-labelled requests, each with the decision that the policy format gives it.
const groups = JSON.parse(readFileSync(join(import.meta.dirname, 'fixtures/decisions.json'), 'utf8'));

test.each(groups)('$area: $name', async (group) => {
  const world = useWorld();
  const places = { WS: world.workspace, HOME: world.home, AIRLOCK_HOME: world.airlockHome };
  const { policy, files, cases } = JSON.parse(
    JSON.stringify(group).replace(/\$(WS|HOME|AIRLOCK_HOME)/g, (_, name) => places[name]),
  );
  world.write({ ...files, '../policy.yaml': JSON.stringify(policy) });

  const input = cases.map((request) => JSON.stringify({ level: 'staged', ...request })).join('\n');
  const decisions = await world.airlockJson(['check', '--batch', '--policy', '../policy.yaml'], { input });

  expect(decisions.map(({ effect }, index) => ({ ...cases[index], expect: effect }))).toEqual(cases);
});
