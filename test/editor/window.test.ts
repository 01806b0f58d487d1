import { join } from 'node:path';
import { mkdirSync } from 'node:fs';
import { describe, expect } from 'vitest';
import { afterwardsScenarios } from './scenarios/afterwards';
import { blameScenarios } from './scenarios/blame';
import { chatScenarios } from './scenarios/chat';
import { commandScenarios } from './scenarios/commands';
import { grantScenarios } from './scenarios/grants';
import { sessionScenarios } from './scenarios/sessions';
import { setUpScenarios } from './scenarios/set-up';
import { statusScenarios } from './scenarios/status';
import { recordEarlierSession, traceScenarios } from './scenarios/trace';
import { useWindow } from './support/window';

const policy = `version: 1
extends: [airlock:recommended]
rules:
  - { name: no-secrets, effect: deny, read: .env, reason: Secrets stay with people. }
  - { name: explorers, effect: allow, delegate: Explore, scope: { read: src } }
  - { name: planners, effect: allow, delegate: Plan }
  - name: careful-with-prices
    effect: ask
    write: [src]
    reason: Prices reach customers.
  - name: notes
    effect: allow
    write: [notes]
  - name: announcements
    effect: ask
    run: echo announce
    reason: Everyone reads these.
  - name: in-place
    effect: allow
    run: sh in-place.sh
    host: true
`;

async function prepare(world) {
  await recordEarlierSession(world);
  expect(await world.airlock(['policy', 'trust', '--yes'])).toMatchObject({ status: 0 });
  expect(await world.airlock(['init', '--yes', '--agent', 'claude-code'])).toMatchObject({ status: 0 });
  const open = join(world.base, 'shop.code-workspace');
  mkdirSync(join(world.base, 'other'));
  world.write({ [open]: JSON.stringify({ folders: [{ path: 'work' }, { path: 'other' }] }) });
  return { open, settings: { 'chat.disableAIFeatures': false } };
}

// Each scenario writes files of its own, and leaves no review waiting.
describe('a governed workspace, in a window with a second folder', () => {
  const files = { '.airlock/policy.yaml': policy, '.env': 'KEY=decoy\n' };
  const window = useWindow(files, prepare);

  // First, because the panel opens on the latest session.
  traceScenarios(window);
  commandScenarios(window);
  afterwardsScenarios(window);
  blameScenarios(window);
  grantScenarios(window);
  statusScenarios(window);
  chatScenarios(window);
  setUpScenarios(window);
  // Last, because it ends by freezing every session.
  sessionScenarios(window);
});
