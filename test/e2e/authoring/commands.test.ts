import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { examine } from '../../../server/language/findings';
import { imaginedPage, withRules } from '../../support/language/authoring';
import { runInThisProcess } from '../../support/in-process';
import { POLICY_FILE as POLICY } from '../../support/judging';
import { projectRoot } from '../../support/machine';
import { useWorld } from '../../support/world';

runInThisProcess({ daemon: false });

const examples = join(projectRoot, 'policy-schema/examples');

test.each(readdirSync(examples))('the example %s passes its tests, with no finding', async (name) => {
  const { status, stderr } = await useWorld().airlock(['policy', 'test', join(examples, name)]);
  expect({ status, stderr }).toEqual({
    status: 0,
    stderr: expect.stringMatching(/^[1-9]\d* passed, 0 failed/),
  });
  expect(
    (await examine(imaginedPage(readFileSync(join(examples, name), 'utf8')).candidate)).findings,
  ).toEqual([]);
});

test('policy test exits 1 for a failure and 2 for an error, and needs no trust', async () => {
  const tests = 'tests:\n  - { run: a, expect: allow }\n  - { name: "b\\e[2J", run: b, expect: ask }\n';
  const world = useWorld({ [POLICY]: withRules('effect: allow, run: a') + tests, 'bad.yaml': 'rulez: []' });
  expect(await world.airlock(['policy', 'test'])).toMatchObject({
    status: 1,
    stdout: expect.stringContaining(
      'pass  allow run a\nFAIL  b\\u001b[2J\n      .airlock/policy.yaml:6: expected ask, but got deny',
    ),
  });
  expect(await world.airlockJson(['policy', 'test'])).toMatchObject([
    { passed: true, rule: 'r0' },
    { passed: false, effect: 'deny' },
  ]);
  expect(await world.airlock(['policy', 'test', 'bad.yaml'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('unknown-key'),
  });
  expect(readdirSync(world.airlockHome)).toEqual([]);
});

test('lint prints SARIF, and fails on warnings only when strict', async () => {
  const world = useWorld({ [POLICY]: withRules('effect: deny, run: "git push:*"'), 'src/a': '' });
  const { status, stdout } = await world.airlock(['policy', 'lint', '--sarif'], { cwd: world.path('src') });
  const region = { startLine: 3, startColumn: 36, endLine: 3, endColumn: 48 };
  expect(status).toBe(0);
  expect(JSON.parse(stdout).runs[0].results).toMatchObject([
    {
      ruleId: 'colon-star',
      level: 'warning',
      locations: [{ physicalLocation: { artifactLocation: { uri: POLICY }, region } }],
      fixes: [
        {
          artifactChanges: [
            { replacements: [{ deletedRegion: region, insertedContent: { text: 'git push' } }] },
          ],
        },
      ],
    },
  ]);
  expect(await world.airlock(['policy', 'lint', '--strict'])).toMatchObject({ status: 1 });
});

test('replay names the line of a saved listing that is no call', async () => {
  const world = useWorld({ [POLICY]: 'version: 1', 'calls.jsonl': '\uFEFF\r\n{"id": 1}\r\n' });
  expect(await world.airlock(['policy', 'replay', '--calls', 'calls.jsonl'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('calls.jsonl:2'),
  });
});
