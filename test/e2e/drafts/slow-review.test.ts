import { setTimeout as delay } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { claudeCode } from '../../support/agents/claude-code';
import { codex } from '../../support/agents/codex';
import { copilot } from '../../support/agents/copilot';
import { nextReview } from '../../support/agents/draft-suite';
import { gemini } from '../../support/agents/gemini';
import { useAgentWorld } from '../../support/agents/suite';
import { inDraft } from '../../support/drafts';
import { needs, requires } from '../../support/machine';
import { useReviewer } from '../../support/reviewer';

const DRIVERS = [claudeCode, codex, gemini, copilot];
/** Copilot CLI usually gives a hook 30 seconds, and Gemini CLI 60. The other two give 600, which `npm run faults` outlasts. */
const WAIT_MS = Number(process.env.SLOW_REVIEW_SECONDS ?? 62) * 1000;

requires(...DRIVERS.map((driver) => driver.needs()), needs.bubblewrap());

test(
  "each agent waits for a review that takes longer than its usual hook's time",
  { timeout: WAIT_MS + 480_000 },
  async () => {
    const steps = [
      { kind: 'shell', command: 'echo drafted > a' },
      { kind: 'end', text: 'Done.' },
    ];
    const waiting = [];
    for (const driver of DRIVERS) {
      const world = await useAgentWorld(driver);
      const reviewer = await useReviewer(world);
      const agent = driver.run(inDraft(world), steps);
      waiting.push({ world, reviewer, agent, review: await nextReview(reviewer, agent) });
    }
    await delay(WAIT_MS);
    for (const { world, reviewer, agent, review } of waiting) {
      await world.airlock(['review', 'revise', review.id, '--reason', 'Sorry for the wait']);
      await reviewer.approve(await nextReview(reviewer, agent));
      expect([(await agent).told[1], world.read('a')]).toEqual([
        expect.stringContaining('Sorry for the wait'),
        'drafted\n',
      ]);
    }
  },
);
