import { describe } from 'vitest';
import { needs, requires } from '../support/machine';
import { claudeCodeNeeds } from '../support/claude-code';
import { growingScenarios } from './scenarios/drafts/growing';
import { landedTurnScenarios } from './scenarios/drafts/landed-turns';
import { installAgentsExtension, removalScenarios, startingScenarios } from './scenarios/drafts/starting';
import { SHOP } from './scenarios/drafts/shop';
import { wholeTaskScenarios } from './scenarios/drafts/whole-task';
import { useWindow } from './support/window';

const AGENTS_SETTINGS = {
  '~/.claude/settings.json': '{}',
  '~/.codex/config.toml': '',
  '~/.gemini/settings.json': '{}',
};

// These run in order: the first chooses drafts at set-up, and the last takes that back.
describe('drafts', () => {
  requires(needs.bubblewrap(), claudeCodeNeeds());
  const window = useWindow({ ...SHOP, ...AGENTS_SETTINGS }, (world) => {
    world.git('add', '-A');
    world.git('commit', '-qm', 'Open the shop');
    installAgentsExtension(world);
  });

  startingScenarios(window);
  wholeTaskScenarios(window);
  growingScenarios(window);
  landedTurnScenarios(window);
  removalScenarios(window);
});
