import { userInfo } from 'node:os';
import { describe, expect, test } from 'vitest';
import { claudeCode } from '../../support/agents/claude-code';
import { useAgentWorld } from '../../support/agents/suite';
import { inDraft } from '../../support/drafts';
import { needs, requires } from '../../support/machine';
import { useReviewer } from '../../support/reviewer';

describe('a draft that is approved after its agent has gone', () => {
  requires(claudeCode.needs(), needs.bubblewrap());

  test("names each line's own call, records no more than that call did, and is rewound", async () => {
    const policy = { version: 1, rules: [{ name: 'quiet', run: 'printf', audit: 'none' }] };
    const world = await useAgentWorld(claudeCode, {
      'a.txt': 'one\ntwo\n',
      '../state/policy.yaml': JSON.stringify(policy),
    });
    await claudeCode.run(inDraft(world), [
      { kind: 'edit', path: 'a.txt', from: 'one', to: 'edited' },
      { kind: 'shell', command: 'sed -i s/two/substituted/ a.txt' },
      { kind: 'shell', command: 'printf quiet-decoy > quiet.txt' },
    ]);
    const reviewer = await useReviewer(world);
    await reviewer.approve(await reviewer.next());
    await expect.poll(() => world.read('a.txt')).toBe('edited\nsubstituted\n');

    const common = {
      promptText: 'Do the task',
      approver: userInfo().username,
      landedBy: expect.stringMatching(/^call-/),
    };
    const lines = await world.airlockJson(['trace', 'blame', 'a.txt']);
    expect(lines).toMatchObject([
      { ...common, tool: 'Edit' },
      { ...common, target: 'sed -i s/two/substituted/ a.txt' },
    ]);
    expect(await world.airlockJson(['trace', 'blame', 'quiet.txt'])).toMatchObject([
      { ...common, target: 'printf …' },
    ]);
    expect((await world.airlock(['trace', 'export'])).stdout).not.toContain('quiet-decoy');

    await world.airlock(['rewind', lines[0].prompt]);
    expect([world.read('a.txt'), world.exists('quiet.txt')]).toEqual(['one\ntwo\n', false]);
  });
});
