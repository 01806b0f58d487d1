import { describe, expect, test } from 'vitest';
import { editScenarios } from './scenarios/edits';
import { flowScenarios } from './scenarios/flow';
import { inTheFileScenarios } from './scenarios/in-the-file';
import { severalFilesScenarios } from './scenarios/several-files';
import { isLanguageServerRunning } from './support/language-server';
import { useWindow } from './support/window';
import { govern, POLICY } from '../support/hooks';

const policy = `version: 1
extends: [airlock:recommended]
rules:
  - name: careful-with-prices
    effect: ask
    write: [src]
    reason: Prices reach customers.
`;

// Each scenario writes files of its own, and leaves no review waiting.
describe('reviewing', () => {
  const window = useWindow({ [POLICY]: policy }, async (world) => {
    await govern(world);
    await world.airlock(['policy', 'trust', '--yes']);
  });

  inTheFileScenarios(window);
  test('the language server has not started, since no policy has been opened and none has tests', () => {
    expect(isLanguageServerRunning(window.world)).toBe(false);
  });
  editScenarios(window);
  severalFilesScenarios(window);
  flowScenarios(window);
});
